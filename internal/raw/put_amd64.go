//go:build !purego && !race

package raw

// Put32 stores val after every earlier access. It is one MOV, and as good as assembly, since
// it is never inlined and its disassembly is committed. It takes its arguments in registers.
//
//go:noinline
//go:nosplit
func Put32(addr *uint32, val uint32) { *addr = val }
