package spin

import (
	"sync/atomic"
	"time"
)

const (
	// A tactic may waste one part in so many of the time before it counts as failing.
	wasteOneIn = 8
	// One that keeps failing rests for 2¹⁰ times what a try wastes, so that a hundred such locks cost a tenth of a CPU.
	mostDoublings = 10
	// Only a tactic that wastes milliseconds gets this far.
	longestRest = 500 * time.Millisecond
)

// A Backoff learns from one tactic's outcomes whether to use it. The zero value says yes.
// Its times come from [Now].
type Backoff struct {
	restEnds  moment
	doublings atomic.Uint32
	paid      atomic.Uint32 // since the last failure, in parts of which wasteOneIn make up for one
}

// Resting reports whether the tactic is to be left out for now.
func (b *Backoff) Resting(now time.Duration) bool { return b.restEnds.until(now) > 0 }

// Pay records that the tactic has worked, and gained as much as a failure wastes.
func (b *Backoff) Pay() { b.pay(wasteOneIn) }

func (b *Backoff) pay(parts uint32) {
	if paid := b.paid.Load(); paid < wasteOneIn { // which mostly spares the cache line
		b.paid.Store(paid + parts)
	}
}

// Fail records that a try from began until now has wasted so much, and begins a rest. That is about as long as
// the waste, and grows steeply with each failure that follows too soon, or that no successes have made up for.
func (b *Backoff) Fail(began, now, wasted time.Duration) {
	if b.Resting(began) || b.Resting(now) {
		return // another waiter has reported the same trouble
	}
	wasted = max(wasted, quantum)
	doublings := b.doublings.Load()
	if paid := b.paid.Swap(0); paid >= wasteOneIn && began-b.restEnds.get() >= wasteOneIn*wasted {
		doublings /= 2
	} else {
		doublings = min(2*doublings+1, mostDoublings)
	}
	b.doublings.Store(doublings)
	b.restEnds.set(now + min(min(wasted, longestRest)<<doublings, longestRest))
}

// A moment is a time from Now.
type moment struct{ t atomic.Int64 }

func (m *moment) get() time.Duration  { return time.Duration(m.t.Load()) }
func (m *moment) set(t time.Duration) { m.t.Store(int64(t)) }

// refresh sets m to now, unless it is recent or still ahead. So a crowd seldom writes to its cache line.
func (m *moment) refresh(now time.Duration) {
	if m.until(now-quantum) == 0 {
		m.set(now)
	}
}

// until returns 0 for a moment that has passed. So it does for one that is too far
// ahead, which comes from the other side of a synctest bubble's edge.
func (m *moment) until(now time.Duration) time.Duration {
	if left := m.get() - now; 0 < left && left <= longestRest {
		return left
	}
	return 0
}
