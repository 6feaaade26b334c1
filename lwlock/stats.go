package lwlock

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// Stats is what a Lock has counted since [Lock.EnableStats]. Waits and Spins together
// are the calls that found the lock taken. On a hot lock nearly all are Spins.
type Stats struct {
	Acquisitions int64         // shared and exclusive
	Waits        int64         // calls that had to queue, whether or not they acquired
	Waited       time.Duration // the time that those calls took from queueing on
	Spins        int64         // calls that had to wait, but only spun
}

type counters struct {
	acquisitions, waits, waited, spins atomics.Int64
}

// EnableStats starts counting, for good. It takes l off its fast paths, and l no
// longer equals its zero value when idle. A lock that does not count pays nothing.
func (l *Lock) EnableStats() {
	q := l.lockQueues()
	atomic.OrUint32(&l.state, counting)
	l.unlockQueues(q, new(queue))
}

// Stats returns the counts so far.
func (l *Lock) Stats() Stats {
	c := l.counters(atomic.LoadUint32(&l.state))
	if c == nil {
		return Stats{}
	}
	return Stats{Acquisitions: c.acquisitions.Load(), Waits: c.waits.Load(), Waited: time.Duration(c.waited.Load()), Spins: c.spins.Load()}
}

// counters returns nil unless the state s is counting. A surplus RUnlock sets every flag for a moment.
func (l *Lock) counters(s uint32) *counters {
	if s&(counting|underflow) != counting {
		return nil
	}
	return &l.queues.Load().stats
}

// count records an acquisition that did not wait, if the state s says so.
func (l *Lock) count(s uint32) {
	if c := l.counters(s); c != nil {
		add(&c.acquisitions, 1)
	}
}

// add counts without ordering readers for the race detector.
func add(counter *atomics.Int64, n int64) {
	race.Disable()
	counter.Add(n)
	race.Enable()
}
