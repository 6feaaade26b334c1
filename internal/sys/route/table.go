package route

import (
	"math/bits"
	"sync/atomic"
)

// A Table is for a fixed few targets, among which a goroutine finds a free one by itself.
// It is a power of two of routes, each of which names a target.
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
func (t Table) Mine() *atomic.Uint32 { return &t[int(hash()>>8)&(len(t)-1)] }
