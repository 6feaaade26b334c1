// Package route spreads goroutines over a few targets, and moves those that collide.
//
// Go has no cheap way to ask which CPU or goroutine is running, so the address of
// the stack stands in: its hash picks a route, and the route names a target. A
// goroutine that collides changes its own route, which leaves the others alone.
package route

import (
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// A Table is a power of two of routes.
type Table []atomic.Uint32

// New returns routes that lead evenly to targets 0 to n-1.
func New(n int) Table {
	t := make(Table, max(256, 16<<bits.Len(uint(n-1))))
	for i := range t {
		t[i].Store(uint32(i % n))
	}
	return t
}

// Mine returns the calling goroutine's route.
func (t Table) Mine() *atomic.Uint32 {
	const minStackBits, golden = 11, 0x9e3779b97f4a7c15
	var onStack byte
	hash := uint64(uintptr(unsafe.Pointer(&onStack))>>minStackBits) * golden >> 40
	return &t[int(hash)&(len(t)-1)]
}
