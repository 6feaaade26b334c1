//go:build race || lockdebug

package rcu

import (
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// A ticket is valid until it, or a copy of it, is used. That costs as much
// as the rest of a read, so only builds for testing have it.
type ticket struct {
	uses   *atomic.Uint64 // of all the tickets that have shared this counter
	number uint64         // how many there were when this one was made
}

var counters = sync.Pool{New: func() any { return new(atomic.Uint64) }}

func newTicket() ticket {
	race.Disable()
	defer race.Enable()
	uses := counters.Get().(*atomic.Uint64)
	return ticket{uses, uses.Load()}
}

func (t ticket) check() {
	race.Disable()
	defer race.Enable()
	if t.uses.Load() != t.number {
		panic("rcu: Get after Release")
	}
}

func (t ticket) use() {
	race.Disable()
	defer race.Enable()
	if !t.uses.CompareAndSwap(t.number, t.number+1) {
		panic("rcu: second Release of a Ref")
	}
	counters.Put(t.uses)
}
