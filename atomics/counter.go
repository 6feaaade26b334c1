package atomics

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/route"
)

// Counter is a sum that many goroutines add to and few read. It is one word
// until two adds collide; then it allocates, once, two cache-line pairs
// for each of GOMAXPROCS. For a count that is read as often as it is written, use [Int64].
//
// The zero value is zero. It must not be copied after first use.
type Counter struct {
	base   Int64
	shards atomic.Pointer[shards]
}

type shards struct {
	cells []cell
	_     [raw.LinePad - unsafe.Sizeof([]cell{})]byte // every Add reads the field above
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
			c.shards.CompareAndSwap(nil, &shards{cells: make([]cell, route.Shards())})
		}
		return
	}
	mine := route.Mine()
	n := &s.cells[mine.Among(len(s.cells))].n
	if old := n.Load(); !n.CompareAndSwap(old, old+delta) {
		n.Add(delta)
		mine.Change()
	}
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
