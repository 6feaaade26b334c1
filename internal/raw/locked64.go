//go:build mips || mipsle || (arm && !arm.7)

package raw

// Native64 reports whether sync/atomic's 64-bit operations are single
// instructions or loops, and not guarded by a lock that is local to the process.
const Native64 = false
