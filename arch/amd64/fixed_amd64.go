//go:build !purego

package amd64

// MFence is a full fence that also orders non-temporal stores.
func MFence()

// LockedNop is a full fence for ordinary memory: a locked add of zero to the stack.
func LockedNop()

// DelayNone returns at once.
func DelayNone()

// DelayLoop counts down a register from 32.
func DelayLoop()

// DelayPause executes one PAUSE.
func DelayPause()

// DelayTPause rests in state C0.1 for 200 ticks of the time-stamp counter. It needs WAITPKG.
func DelayTPause()

// Load128AVX loads 16 bytes without writing. It needs AVX, and is documented
// to be atomic on Intel and AMD CPUs only.
//
//go:noescape
func Load128AVX(addr *[2]uint64) (lo, hi uint64)

// Store128AVX stores 16 bytes, under the conditions of [Load128AVX].
//
//go:noescape
func Store128AVX(addr *[2]uint64, lo, hi uint64)

// Load128 loads 16 bytes by writing them back unchanged. It needs CX16.
//
//go:noescape
func Load128(addr *[2]uint64) (lo, hi uint64)

// Store128 stores 16 bytes. It needs CX16.
//
//go:noescape
func Store128(addr *[2]uint64, lo, hi uint64)

// CompareAndSwap128 replaces 16 bytes if they hold the old value. It needs CX16.
//
//go:noescape
func CompareAndSwap128(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)

// CPUID executes CPUID, which a hypervisor traps: call it once.
func CPUID(leaf, subleaf uint32) (eax, ebx, ecx, edx uint32)
