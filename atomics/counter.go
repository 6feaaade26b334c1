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
type Counter struct{ sum sharded[Int64] }

// Add adds delta.
func (c *Counter) Add(delta int64) {
	s := c.sum.shards.Load()
	if s == nil {
		if n := c.sum.base.Load(); !c.sum.base.CompareAndSwap(n, n+delta) {
			c.sum.base.Add(delta)
			c.sum.spread()
		}
		return
	}
	mine := route.Mine()
	n := &s.cells[mine.Among(len(s.cells))].part
	if old := n.Load(); !n.CompareAndSwap(old, old+delta) {
		n.Add(delta)
		mine.Change()
	}
}

// Load returns the sum. It includes every Add that returned before the call,
// and may include any subset of those that overlap it.
func (c *Counter) Load() int64 { return total(&c.sum, (*Int64).Load) }

// Drain takes the sum out, and returns it. Each Add is in exactly one Drain, or in what is left.
func (c *Counter) Drain() int64 { return total(&c.sum, func(n *Int64) int64 { return n.Swap(0) }) }

// FloatCounter is a [Counter] of float64. It adds in no fixed order, so the last bits
// of a sum may differ from run to run. A NaN or an infinity stays until the next Drain.
//
// The zero value is zero. It must not be copied after first use.
type FloatCounter struct{ sum sharded[Float64] }

// Add adds delta.
func (c *FloatCounter) Add(delta float64) {
	raw.Inline(func() {
		if c.sum.shards.Load() != nil || !c.sum.base.tryAdd(delta) {
			c.addToShard(delta)
		}
	})
}

// addToShard moves on after each collision, since adding a float has no instruction that cannot fail.
func (c *FloatCounter) addToShard(delta float64) {
	s := c.sum.shards.Load()
	if s == nil {
		s = c.sum.spread()
	}
	for mine := route.Mine(); !s.cells[mine.Among(len(s.cells))].part.tryAdd(delta); {
		mine.Change()
	}
}

// Load returns the sum. It includes every Add that returned before the call,
// and may include any subset of those that overlap it.
func (c *FloatCounter) Load() float64 { return total(&c.sum, (*Float64).Load) }

// Drain takes the sum out, and returns it. Each Add is in exactly one Drain, or in what is left.
func (c *FloatCounter) Drain() float64 {
	return total(&c.sum, func(x *Float64) float64 { return x.Swap(0) })
}

// A part is one term of a sum.
type part interface{ Int64 | Float64 }

// A sharded is a sum of its base and its shards. Those are made once, and nothing moves between them.
type sharded[P part] struct {
	base   P
	shards atomic.Pointer[shards[P]]
}

type shards[P part] struct {
	cells []cell[P]
	_     [raw.LinePad - unsafe.Sizeof([]byte{})]byte // every Add reads the field above
}

type cell[P part] struct {
	part P
	_    [raw.LinePad - unsafe.Sizeof(Int64{})]byte
}

// spread makes the shards, unless another goroutine has.
//
//go:noinline
func (s *sharded[P]) spread() *shards[P] {
	s.shards.CompareAndSwap(nil, &shards[P]{cells: make([]cell[P], route.Shards())})
	return s.shards.Load()
}

// total adds up what take returns for each part.
func total[P part, N int64 | float64](s *sharded[P], take func(*P) N) N {
	sum := take(&s.base)
	if made := s.shards.Load(); made != nil {
		for i := range made.cells {
			sum += take(&made.cells[i].part)
		}
	}
	return sum
}
