//go:build !purego && !race

package raw

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/arch/arm64"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// Assembly reports whether memory accesses use the functions in arch.
const Assembly = true

// StoreRelease32 is the compiler's STLR.
func StoreRelease32(addr *uint32, val uint32) { atomic.StoreUint32(addr, val) }

// StoreRelease64 is the compiler's STLR.
func StoreRelease64(addr *uint64, val uint64) { atomic.StoreUint64(addr, val) }

// StoreRelaxed32 stores val, and orders nothing.
func StoreRelaxed32(addr *uint32, val uint32) { arm64.StoreRelaxed32(addr, val) }

// LoadRelaxed32 loads *addr without waiting for an earlier STLR, and is a compiler fence.
func LoadRelaxed32(addr *uint32) uint32 { return arm64.LoadRelaxed32(addr) }

// CompilerFence is a call, which the compiler moves no access across.
func CompilerFence() { opaque() }

// ReadFence orders earlier loads before later accesses.
func ReadFence() { arm64.DMBISHLD() }

// WriteFence orders earlier stores before later stores.
func WriteFence() { arm64.DMBISHST() }

// ReleaseFence must hold earlier loads too, which ISHST does not.
func ReleaseFence() { arm64.DMBISH() }

// FullFence orders everything.
func FullFence() { arm64.DMBISH() }

// Has128 reports whether the 128-bit functions may be called.
func Has128() bool { return true }

// Load128 loads an aligned pair.
func Load128(addr *[2]uint64) (first, second uint64) {
	switch {
	case cpufeat.LSE2:
		return arm64.Load128LSE2(addr)
	case cpufeat.LSE:
		return arm64.Load128LSE(addr)
	}
	return arm64.Load128LLSC(addr)
}

// Store128 stores an aligned pair.
func Store128(addr *[2]uint64, first, second uint64) {
	switch {
	case cpufeat.LSE2:
		arm64.Store128LSE2(addr, first, second)
	case cpufeat.LSE:
		arm64.Store128LSE(addr, first, second)
	default:
		arm64.Store128LLSC(addr, first, second)
	}
}

// CompareAndSwap128 replaces an aligned pair if it is {old0, old1}.
func CompareAndSwap128(addr *[2]uint64, old0, old1, new0, new1 uint64) bool {
	if cpufeat.LSE {
		return arm64.CompareAndSwap128LSE(addr, old0, old1, new0, new1)
	}
	return arm64.CompareAndSwap128LLSC(addr, old0, old1, new0, new1)
}
