package latch

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// This is the releasing side of the protocol in queue.go.

// SurplusRUnlock is what an RUnlock with no reader panics with.
const SurplusRUnlock = "lwlock: RUnlock of unlocked lock"

const minusReader = 1<<32 - reader

// DropShare takes a reader out, within a Call.
func (l *Latch) DropShare() {
	if s := atomic.AddUint32(&l.state, minusReader); s&(readers|draining) == draining {
		l.WakeWriter()
	}
}

// runlockSlow follows the subtraction of a reader, which left the state s.
//
//go:noinline
func (l *Latch) runlockSlow(s uint32) {
	if s&underflow != 0 {
		atomic.AddUint32(&l.state, reader)
		race.Enable()
		panic(SurplusRUnlock)
	}
	race.Enable()
	if s&readers == 0 {
		l.WakeWriter()
	}
}

// WakeWriter makes a writer that sleeps in [Call.Drain] look again. The caller holds nothing, and may
// be so late that l has been zeroed or reused. Then this does nothing, or wakes a writer in vain.
//
//go:norace
func (l *Latch) WakeWriter() {
	if race.Enabled {
		race.Disable()
		defer race.Enable()
	}
	q := l.lockQueueIfAny()
	if q == nil {
		return
	}
	if q.claimant.Len() == 0 {
		q.mu.Unlock()
		return
	}
	var woken waiters
	q.chargeHolder()
	choose(&q.claimant, &woken, retry)
	atomic.AndUint32(&l.state, ^uint32(draining))
	l.unlockQueue(q)
	wake(&woken)
}

// A release is how a writer leaves.
type release struct {
	bit  uint32 // that it gives up
	kept uint32 // the share that it keeps, or 0
	heir uint32 // the bit that the next writer gets, if there is a hand-off
}

// release reports false, and changes nothing, if the bit is not set.
func (l *Latch) release(r release) bool {
	for {
		s := atomic.LoadUint32(&l.state)
		switch {
		case s&r.bit == 0:
			return false
		case s&queued == 0 && atomic.CompareAndSwapUint32(&l.state, s, s&^(r.bit|stalled)+r.kept):
			return true
		case s&queued != 0 && l.releaseAndWake(r):
			return true
		}
	}
}

// releaseAndWake reports false, and keeps the lock, if the queue has gone, because its sleepers were cancelled.
// It releases under the queue's mutex, so the watchers that it wakes are those of this hold, and not of a later one.
//
//go:norace
func (l *Latch) releaseAndWake(r release) bool {
	q := l.lockQueueIfAny()
	if q == nil {
		return false
	}
	s := atomic.LoadUint32(&l.state)
	if s&r.bit == 0 { // two goroutines unlock at once
		q.mu.Unlock()
		return false
	}
	var woken waiters
	if readersStay := r.bit == claimed || r.kept != 0; readersStay {
		chooseAll(&q.freeWaiters, &woken, retry)
	} else {
		chooseAll(&q.freeWaiters, &woken, granted)
	}
	chooseAll(&q.varWaiters, &woken, granted)

	grants := chooseAll(&q.readers, &woken, retry)
	shares := grants + chooseAll(&q.overtaken, &woken, granted)
	heirBits := q.chooseWriter(&woken, r)
	q.chargeHolder()

	atomic.AddUint32(&l.state, shares*reader+r.kept+heirBits-s&(r.bit|queued|stalled))
	if grants > 0 {
		atomic.AddUint32(&l.grants, grants)
	}
	l.unlockQueue(q)
	wake(&woken)
	return true
}

// chooseWriter picks the first writer, unless one competes already. If that is a hand-off, it returns
// the bits that the release must leave set.
//
//go:norace
func (q *queue) chooseWriter(woken *waiters, r release) (heirBits uint32) {
	if q.writers.Len() == 0 || q.competing {
		return 0
	}
	// After a downgrade, a writer that woke to compete would leave a gap for more readers.
	if q.handOffs == 0 && r.kept == 0 {
		q.competing = true
		choose(&q.writers, woken, retry)
		return 0
	}
	choose(&q.writers, woken, granted)
	if q.handOffs == 1 {
		q.roundOver = clock.Now()
	}
	q.handOffs = max(0, q.handOffs-1)
	if q.writers.Len() > 0 {
		return r.heir | stalled | queued
	}
	return r.heir | stalled
}

// chargeHolder makes the mutex profile blame the caller, which is ending a hold, for the wait of those that stay asleep.
//
// The runtime charges a sleep to whoever ends it. Left alone, a slow holder would be
// charged for the one sleeper that it wakes, and each quick holder after it for the next.
// So while the profile is on, a slow holder wakes them all, and they go back to sleep.
//
//go:norace
func (q *queue) chargeHolder() {
	const (
		// A shorter hold is in the noise of waking one sleeper.
		slow = 50 * time.Microsecond
		// A wake-up costs the caller about 200 ns, so this bounds its cost to a tenth of the hold.
		holdPerSleeper = 2 * time.Microsecond
	)
	if q.readers.Len()+q.overtaken.Len()+q.writers.Len() == 0 || runtime.SetMutexProfileFraction(-1) == 0 {
		return
	}
	now := clock.Now()
	hold := now.Sub(q.charged)
	q.charged = now
	if hold < slow {
		return
	}
	for _, list := range [...]*waiters{&q.readers, &q.overtaken, &q.writers} {
		for w := list.Front(); w != nil && hold > 0; w, hold = w.Next(), hold-holdPerSleeper {
			w.Wake()
		}
	}
}
