package latch

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// An alarm wakes a queue's sleepers when their stuck reports are due, with one timer. A timer
// for each would cost several microseconds a sleep, mostly in growing the sleeper's stack.
// The queue's mutex guards it.
type alarm struct {
	timer *clock.Timer
	at    time.Time // zero unless the timer is set

	// The timer reaches the queue only through this, and only while it is set. The runtime keeps
	// a stopped timer for a while, and the goroutineleak profile misses whatever a timer can reach.
	link *atomic.Pointer[queue]
}

// setAlarm gives the caller's waiter its deadline, if it has one. A synctest bubble's timer may
// not be touched from outside it, so a sleeper there keeps its own time.
//
//go:norace
func (c *Call) setAlarm(q *queue) {
	w := &c.waiter.Data
	w.deadline = c.watchdog.Deadline(w.since)
	if c.bubbled {
		c.waiter.WakeInBubbleAt(w.deadline)
		w.deadline = time.Time{}
	}
	if !w.deadline.IsZero() && (q.alarm.at.IsZero() || w.deadline.Before(q.alarm.at)) {
		q.ringAt(w.deadline)
	}
}

// stop is for when nobody sleeps.
//
//go:norace
func (a *alarm) stop() {
	if a.at.IsZero() {
		return
	}
	a.at = time.Time{}
	a.link.Store(nil)
	if !race.Enabled {
		a.timer.Stop()
	}
}

//go:norace
func (q *queue) ringAt(at time.Time) {
	a := &q.alarm
	if a.link == nil {
		a.link = new(atomic.Pointer[queue])
	}
	a.at = at
	a.link.Store(q)
	// The race detector would see the timer pass between goroutines, and not the mutex that orders them.
	if a.timer != nil && !race.Enabled {
		a.timer.Reset(clock.Until(at))
		return
	}
	link := a.link
	a.timer = clock.AfterFunc(clock.Until(at), func() { ring(link) })
}

//go:norace
func ring(link *atomic.Pointer[queue]) {
	// Each ring walks the queue, so one serves all the deadlines of this long.
	const gap = 10 * time.Millisecond
	race.Disable()
	defer race.Enable()
	q := link.Load()
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	now := clock.Now()
	var next time.Time
	for _, list := range [...]*waiters{&q.readers, &q.overtaken, &q.writers, &q.claimant} {
		for w := list.Front(); w != nil; w = w.Next() {
			switch deadline := w.Data.deadline; {
			case deadline.IsZero():
			case !deadline.After(now):
				w.Data.deadline = time.Time{}
				w.Wake()
			case next.IsZero() || deadline.Before(next):
				next = deadline
			}
		}
	}
	if next.IsZero() {
		q.alarm.stop()
	} else {
		q.ringAt(now.Add(max(next.Sub(now), gap)))
	}
}
