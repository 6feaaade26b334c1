package lwlock

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

// Stats is what a Lock has counted since [Lock.EnableStats].
type Stats struct {
	Acquisitions int64         // shared and exclusive
	Waits        int64         // calls that had to queue, whether or not they acquired
	Waited       time.Duration // the time that those calls took from queueing on
}

type counters struct {
	acquisitions, waits, waited atomics.Int64
}

// EnableStats starts counting, for good. It takes l off its fast paths; a lock
// that does not count pays nothing.
func (l *Lock) EnableStats() {
	l.ensureQueues()
	atomic.OrUint32(&l.state, counting)
}

// Stats returns the counts so far.
func (l *Lock) Stats() Stats {
	q := l.queues.Load()
	if q == nil {
		return Stats{}
	}
	return Stats{q.stats.acquisitions.Load(), q.stats.waits.Load(), time.Duration(q.stats.waited.Load())}
}

// count records an acquisition, if the state s says so.
func (l *Lock) count(s uint32) {
	if s&counting != 0 {
		l.queues.Load().stats.acquisitions.Add(1)
	}
}

// A timer follows one call through the slow path. It does nothing unless the lock is counting.
type timer struct {
	stats *counters
	start time.Time
}

func (l *Lock) startTimer() timer {
	if atomic.LoadUint32(&l.state)&counting == 0 {
		return timer{}
	}
	return timer{stats: &l.queues.Load().stats}
}

func (t *timer) waited() {
	if t.stats != nil && t.start.IsZero() {
		t.start = clock.Now()
	}
}

func (t *timer) stop(acquired bool) {
	if t.stats == nil {
		return
	}
	if acquired {
		t.stats.acquisitions.Add(1)
	}
	if !t.start.IsZero() {
		t.stats.waits.Add(1)
		t.stats.waited.Add(int64(clock.Since(t.start)))
	}
}
