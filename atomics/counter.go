package atomics

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
)

// Counter is a sum that many goroutines add to and few read. It is one word
// until two adds collide; then it allocates, once, two to four cache-line pairs
// for each CPU. For a count that is read as often as it is written, use [Int64].
//
// The zero value is zero. It must not be copied after first use.
type Counter struct {
	base   Int64
	shards atomic.Pointer[shards]
}

// shards spreads goroutines over cells. Go has no cheap way to ask which CPU or
// goroutine is running, so the address of the stack stands in: its hash picks a
// route, and the route a cell. A goroutine that collides changes its own route,
// which leaves all the others where they are.
type shards struct {
	cells  []cell
	routes []atomic.Uint32
	_      raw.Pad // every Add reads the fields above
}

type cell struct {
	n Int64
	_ [raw.LinePad - unsafe.Sizeof(Int64{})]byte
}

// Add adds delta.
func (c *Counter) Add(delta int64) {
	s := c.shards.Load()
	if s == nil {
		if n := c.base.Load(); !c.base.CompareAndSwap(n, n+delta) {
			c.base.Add(delta)
			c.shards.CompareAndSwap(nil, newShards())
		}
		return
	}
	var onStack byte
	const minStackBits, golden = 11, 0x9e3779b97f4a7c15
	hash := uint64(uintptr(unsafe.Pointer(&onStack))>>minStackBits) * golden >> 40
	route := &s.routes[int(hash)&(len(s.routes)-1)]
	n := &s.cells[route.Load()].n
	if old := n.Load(); !n.CompareAndSwap(old, old+delta) {
		n.Add(delta)
		route.Store(rand.Uint32N(uint32(len(s.cells))))
	}
}

func newShards() *shards {
	n := 1 << bits.Len(uint(2*runtime.NumCPU()-1))
	s := &shards{cells: make([]cell, n), routes: make([]atomic.Uint32, max(256, 16*n))}
	for i := range s.routes {
		s.routes[i].Store(uint32(i % n))
	}
	return s
}

// Load returns the sum. It includes every Add that returned before the call,
// and may include any subset of those that overlap it.
func (c *Counter) Load() int64 {
	sum := c.base.Load()
	if s := c.shards.Load(); s != nil {
		for i := range s.cells {
			sum += s.cells[i].n.Load()
		}
	}
	return sum
}
