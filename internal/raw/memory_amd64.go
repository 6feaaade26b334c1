//go:build !purego && !race

package raw

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/arch/amd64"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// Assembly reports whether memory accesses use the functions in arch.
const Assembly = true

// StoreRelease32 stores val after every earlier access.
func StoreRelease32(addr *uint32, val uint32) { amd64.StoreRelease32(addr, val) }

// StoreRelease64 stores val after every earlier access.
func StoreRelease64(addr *uint64, val uint64) { amd64.StoreRelease64(addr, val) }

// StoreRelaxed32 stores val, and orders nothing.
func StoreRelaxed32(addr *uint32, val uint32) { amd64.StoreRelease32(addr, val) }

// LoadRelaxed32 loads *addr, and is a compiler fence.
func LoadRelaxed32(addr *uint32) uint32 { return atomic.LoadUint32(addr) }

var never uint32

// CompilerFence is an atomic load, which the compiler moves no access across.
func CompilerFence() { atomic.LoadUint32(&never) }

// ReadFence needs no instruction: x86 lets only a load pass an earlier store.
func ReadFence() { CompilerFence() }

// WriteFence needs no instruction.
func WriteFence() { CompilerFence() }

// ReleaseFence needs no instruction.
func ReleaseFence() { CompilerFence() }

// FullFence is a locked instruction on the caller's stack, inlined.
func FullFence() {
	var word uint32
	atomic.StoreUint32(&word, 0)
}

// Has128 reports whether the 128-bit functions may be called.
func Has128() bool { return cpufeat.CX16 }

// Load128 loads an aligned pair.
func Load128(addr *[2]uint64) (first, second uint64) {
	if cpufeat.AtomicAVX {
		return amd64.Load128AVX(addr)
	}
	return amd64.Load128(addr)
}

// Store128 stores an aligned pair.
func Store128(addr *[2]uint64, first, second uint64) {
	if cpufeat.AtomicAVX {
		amd64.Store128AVX(addr, first, second)
	} else {
		amd64.Store128(addr, first, second)
	}
}

// CompareAndSwap128 replaces an aligned pair if it is {old0, old1}.
func CompareAndSwap128(addr *[2]uint64, old0, old1, new0, new1 uint64) bool {
	return amd64.CompareAndSwap128(addr, old0, old1, new0, new1)
}
