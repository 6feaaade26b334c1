package latch

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// This is the waiting side of the protocol in queue.go.

// When a round of hand-offs begins.
const (
	// One loss may be a holder's bad luck, and a round puts every running writer to sleep. A lone sleeper needs only one.
	lossesToHandOff = 2
	// Running writers may overtake the sleeping ones for this long between two rounds, as with sync.Mutex.
	patience = time.Millisecond
	// A hand-off costs a switch of goroutines and often a system call, about an eighth of this.
	// So rounds take a small share of the time, until a thousand sleep.
	patiencePerSleeper = 8 * time.Microsecond
	// Less than one of Go's time slices, which a waiter may lose in any case.
	mostPatience = 8 * time.Millisecond
)

// mostOvertakings is how often a woken reader may find its share gone. sync.RWMutex has no such bound.
// With one, thousands of readers did half as much, since each write waited for a switch to most of them.
const mostOvertakings = 8

// Lock makes the caller the writer, and waits for the readers to leave. It reports false if it was cancelled.
func (c *Call) Lock() bool {
	return (c.l.tryClaim() || c.Poll(c.kind.Role, c.pollClaim) || c.sleepAsWriter()) && c.Drain(c.l.tryEnter)
}

// tryClaim makes the caller the writer, unless there is one. That takes the lock if
// it has no readers, and claims it if it has.
func (l *Latch) tryClaim() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&anyWriter != 0 {
			return false
		}
		bit := uint32(exclusive)
		if s&readers != 0 {
			bit = claimed
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s|bit) {
			return true
		}
	}
}

// pollClaim is tryClaim, in the way that the settings say if the latch is a mutex.
//
//go:norace
func (c *Call) pollClaim() bool {
	word := &c.l.state
	switch k := knobs.Get(); {
	case c.kind.HasReaders:
	case k.Delay == raw.WFE: // which runs only between two polls, where it has a word to watch
		return raw.Poll(raw.CAS, raw.WFE, word, 2)
	case k.Acquire == raw.TAS: // an exchange would clear the flags
		return atomic.OrUint32(word, exclusive)&exclusive == 0
	case k.Acquire == raw.CAS:
		return atomic.CompareAndSwapUint32(word, 0, exclusive)
	}
	return c.l.tryClaim()
}

// tryEnter reports whether the writer, which is the caller, now holds the lock. It turns a
// reservation into a claim, and a claim into the exclusive hold if the readers have left.
func (l *Latch) tryEnter() bool {
	for {
		switch s := atomic.LoadUint32(&l.state); {
		case s&exclusive != 0:
			return true
		case s&reserved != 0:
			atomic.CompareAndSwapUint32(&l.state, s, s&^(reserved|stalled)|claimed)
		case s&readers != 0:
			return false
		default:
			atomic.CompareAndSwapUint32(&l.state, s, s&^claimed|exclusive)
		}
	}
}

// tryShare adds a reader unless there is a writer.
func (l *Latch) tryShare() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&writer != 0 {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s+reader) {
			return true
		}
	}
}

// flagIf is invariant 2. It sets flags if any of the given bits is set, and reports whether one was.
func (l *Latch) flagIf(bits, flags uint32) bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&bits == 0 {
			return false
		}
		if s&flags == flags || atomic.CompareAndSwapUint32(&l.state, s, s|flags) {
			return true
		}
	}
}

// tryOrFlag calls try until it succeeds, or until it has set flags for the writer's release. The queue is locked.
func (l *Latch) tryOrFlag(try func() bool, obstacle, flags uint32) (succeeded bool) {
	for !try() {
		if l.flagIf(obstacle, flags) {
			return false
		}
	}
	return true
}

// sleepAsWriter reports whether the caller became the writer before it was cancelled.
//
//go:norace
func (c *Call) sleepAsWriter() bool {
	l, q := c.l, c.lockQueue(true)
	flags := uint32(queued | stalled)
	if q.competing {
		flags = stalled // invariant 3
	}
	if l.tryOrFlag(l.tryClaim, anyWriter, flags) {
		l.unlockQueue(q)
		return true
	}
	q.writers.PushBack(c.waiter)
	for {
		if status := c.sleep(q, &q.writers); status != retry {
			return status == granted
		}
		won := l.tryClaim() || c.Poll(spin.Awaited, c.pollClaim)
		q.mu.Lock() // it is still l's, since the caller competes
		q.competing = false
		if won || l.tryOrFlag(l.tryClaim, anyWriter, queued|stalled) {
			q.losses = 0
			if q.writers.Len() > 0 {
				atomic.OrUint32(&l.state, queued) // invariant 3
			}
			l.unlockQueue(q)
			return true
		}
		q.writers.PushFront(c.waiter)
		q.losses++
		if q.losses >= min(lossesToHandOff, q.writers.Len()) && c.isOverdue(q) {
			q.losses, q.handOffs = 0, q.writers.Len()
		}
	}
}

// isOverdue is for the first writer. In a synctest bubble the clock stands still, so the losses must do.
//
//go:norace
func (c *Call) isOverdue(q *queue) bool {
	limit := min(patience+time.Duration(q.writers.Len())*patiencePerSleeper, mostPatience)
	return c.bubbled || clock.Since(c.waiter.Data.since) > limit && clock.Since(q.roundOver).Abs() > limit
}

// Drain makes the writer, which is the caller, wait until drained says that the readers have left.
// Whoever makes that so must then call [Latch.WakeWriter], if [Latch.WriterSleeps]. If the caller
// is cancelled, Drain gives the lock up and reports false.
func (c *Call) Drain(drained func() bool) bool {
	for !drained() {
		// Readers that have not picked up their shares may be waiting for the caller's CPU, unless there are plenty.
		if int(atomic.LoadUint32(&c.l.grants)) < spin.CPUs()-1 && c.Poll(spin.Awaited, drained) {
			break
		}
		if !c.sleepAsClaimant(drained) {
			c.l.GiveUp()
			return false
		}
	}
	return true
}

// sleepAsClaimant returns true when the readers may have left, and false if it was cancelled.
//
//go:norace
func (c *Call) sleepAsClaimant(drained func() bool) bool {
	l, q := c.l, c.lockQueue(false)
	// The flag goes first. Its partner is a reader's leaving, which comes before its look at the flag.
	atomic.OrUint32(&l.state, draining|stalled)
	if drained() {
		atomic.AndUint32(&l.state, ^uint32(draining|stalled))
		l.unlockQueue(q)
		return true
	}
	q.claimant.PushBack(c.waiter)
	return c.sleep(q, &q.claimant) != cancelled
}

// share is for a reader that has added itself and found a flag.
func (c *Call) share() bool {
	// No writer can enter while the caller is counted. So if there is none now, the share is good.
	if atomic.LoadUint32(&c.l.state)&writer == 0 {
		return true
	}
	c.l.DropShare()
	return c.l.TakeGrant() || c.Poll(spin.Reader, c.l.tryShare) || c.SleepAsReader()
}

// SleepAsReader reports whether the caller got a share before it was cancelled.
//
//go:norace
func (c *Call) SleepAsReader() bool {
	for l, overtakings := c.l, 0; ; overtakings++ {
		q := c.lockQueue(false)
		if l.tryOrFlag(l.tryShare, writer, queued|stalled) {
			l.unlockQueue(q)
			return true
		}
		in := &q.readers
		if overtakings == mostOvertakings {
			in = &q.overtaken
		}
		in.PushBack(c.waiter)
		if status := c.sleep(q, in); status != retry {
			return status == granted
		}
		if l.TakeGrant() || l.tryShare() {
			return true
		}
	}
}

// TakeGrant gives the caller a share that was granted to the sleepers, if any is left.
func (l *Latch) TakeGrant() bool {
	for n := atomic.LoadUint32(&l.grants); n > 0; n = atomic.LoadUint32(&l.grants) {
		if atomic.CompareAndSwapUint32(&l.grants, n, n-1) {
			return true
		}
	}
	return false
}
