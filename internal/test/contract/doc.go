// Package contract has only tests: of the promises that concern the whole
// module, or that need a compiler or a disassembler to verify.
package contract
