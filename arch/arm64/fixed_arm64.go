//go:build !purego

package arm64

// DMBISH orders all earlier accesses before all later ones.
func DMBISH()

// DMBISHLD orders earlier loads before all later accesses.
func DMBISHLD()

// DMBISHST orders earlier stores before later stores.
func DMBISHST()

// DelayNone returns at once.
func DelayNone()

// DelayLoop counts down a register from 32.
func DelayLoop()

// DelayYield executes one YIELD, which most cores treat as a no-op.
func DelayYield()

// DelayISB flushes the pipeline.
func DelayISB()

// DelaySB stops speculation until earlier instructions finish. It needs FEAT_SB.
func DelaySB()

// DelayWFE sleeps until *addr is written or an event arrives, unless it is
// zero already. It needs the kernel's event stream, which ends the sleep
// within about 100 µs.
//
//go:noescape
func DelayWFE(addr *uint32)

// Load128LSE2 loads 16 bytes without writing. It needs FEAT_LSE2.
//
//go:noescape
func Load128LSE2(addr *[2]uint64) (lo, hi uint64)

// Store128LSE2 stores 16 bytes. It needs FEAT_LSE2.
//
//go:noescape
func Store128LSE2(addr *[2]uint64, lo, hi uint64)

// Load128LSE loads 16 bytes with a compare-and-swap. It needs FEAT_LSE.
//
//go:noescape
func Load128LSE(addr *[2]uint64) (lo, hi uint64)

// Store128LSE stores 16 bytes. It needs FEAT_LSE.
//
//go:noescape
func Store128LSE(addr *[2]uint64, lo, hi uint64)

// CompareAndSwap128LSE replaces 16 bytes if they hold the old value. It needs FEAT_LSE.
//
//go:noescape
func CompareAndSwap128LSE(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)

// Load128LLSC loads 16 bytes by writing them back unchanged.
//
//go:noescape
func Load128LLSC(addr *[2]uint64) (lo, hi uint64)

// Store128LLSC stores 16 bytes.
//
//go:noescape
func Store128LLSC(addr *[2]uint64, lo, hi uint64)

// CompareAndSwap128LLSC replaces 16 bytes if they hold the old value.
//
//go:noescape
func CompareAndSwap128LLSC(addr *[2]uint64, oldLo, oldHi, newLo, newHi uint64) (swapped bool)
