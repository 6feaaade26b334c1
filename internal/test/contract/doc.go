// Package contract has only tests: of the promises that concern the whole
// module, or that need a compiler, a disassembler or a model checker to verify.
package contract
