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
func (t Table) Mine() *atomic.Uint32 { return &t[Hash()&(len(t)-1)] }

// Hash returns 24 bits that mostly differ between goroutines, and mostly stay the same for one.
func Hash() int {
	const minStackBits, golden = 11, 0x9e3779b97f4a7c15
	return int(uint64(Stack()>>minStackBits) * golden >> 40)
}

// Stack returns an address on the calling goroutine's stack.
func Stack() uintptr {
	var onStack byte
	return uintptr(unsafe.Pointer(&onStack))
}
