package latch

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// Stats has the fields of lwlock.Stats.
type Stats struct {
	Acquisitions int64
	Waits        int64
	Waited       time.Duration
	Spins        int64
}

type counters struct {
	acquisitions, waits, waited, spins atomics.Int64
}

// EnableStats starts counting, for good. The counts are in the queue, which l then keeps.
func (l *Latch) EnableStats() {
	l.hide()
	defer race.Enable()
	q := l.lockQueue()
	atomic.OrUint32(&l.state, counting)
	l.unlockQueue(q)
}

// Stats returns the counts so far.
func (l *Latch) Stats() Stats {
	l.hide()
	defer race.Enable()
	if atomic.LoadUint32(&l.state)&counting == 0 {
		return Stats{}
	}
	c := &l.queue.Load().stats
	return Stats{Acquisitions: c.acquisitions.Load(), Waits: c.waits.Load(), Waited: time.Duration(c.waited.Load()), Spins: c.spins.Load()}
}

// countUnwaited records an acquisition that did not wait, if the state s says so.
func (l *Latch) countUnwaited(s uint32) {
	if s&counting != 0 {
		race.Disable()
		l.queue.Load().stats.acquisitions.Add(1)
		race.Enable()
	}
}

//go:norace
func (c *Call) count(acquired bool) {
	q := c.l.queue.Load()
	if acquired {
		q.stats.acquisitions.Add(1)
	}
	if c.waiter != nil {
		q.stats.waits.Add(1)
		q.stats.waited.Add(int64(clock.Since(c.waiter.Data.since)))
	} else if c.waited {
		q.stats.spins.Add(1)
	}
}
