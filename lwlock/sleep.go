package lwlock

import (
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// This is the sleeping side of the protocol in queue.go.

// prepare readies the caller's waiter, and returns it with the queues locked. The
// caller then puts it in one of them. spun is how its spinning ended.
func (l *Lock) prepare(c *call, spun spin.Outcome) (*queues, *waiter) {
	w := c.getWaiter()
	w.Data.status.Store(asleep)
	w.Data.since = clock.Start()
	q := l.lockQueues()
	q.alarm.Set(w, w.Data.watchdog.Deadline())
	if spun == spin.Stalled { // others need not spin until the next release
		q.hints.Stalled.Store(true)
	}
	return q, w
}

// tryAgain is invariant 2, for a waiter that has just joined a queue. It unlocks the
// queues. If try succeeds, the waiter is out again.
func (l *Lock) tryAgain(q *queues, in *queue, w *waiter, try func() bool) bool {
	l.setFlags(q)
	if !try() {
		q.Unlock()
		return false
	}
	in.Remove(w)
	q.hints.Stalled.Store(false)
	l.unlockQueues(q, new(queue))
	return true
}

// block sleeps until a waker has finished with the caller, and returns the status that it gave, or cancelled.
func (l *Lock) block(c *call, in *queue) (status uint32) {
	w, done := c.waiter, c.ctx.Done()
	for {
		w.Data.watchdog.Check()
		if w.Block(done) == park.Cancelled {
			if l.withdraw(in, w) {
				return cancelled
			}
			done = nil // invariant 5
		}
		// A wake-up says only that the status may have changed.
		if status := w.Data.status.Load(); status != asleep && status != chosen {
			return status
		}
	}
}

// withdraw takes out a cancelled waiter, unless a waker has.
func (l *Lock) withdraw(in *queue, w *waiter) bool {
	q := l.lockQueues()
	queued := w.Data.status.Load() == asleep
	if queued {
		in.Remove(w)
	}
	l.unlockQueues(q, new(queue))
	return queued
}

// sleepInLine reports whether the caller got a share, or became the writer.
func (l *Lock) sleepInLine(c *call, writer bool, spun spin.Outcome) bool {
	try := func() bool {
		if writer {
			return l.tryClaim()
		}
		return l.tryShare()
	}
	q, w := l.prepare(c, spun)
	w.Data.writer = writer
	in := &q.line.sleepers
	first := !q.line.waiting()
	in.PushBack(w)
	if first {
		q.line.beginTurn()
	}
	for !l.tryAgain(q, in, w, try) {
		if l.block(c, in) == cancelled {
			return false
		}
		q.Lock() // they are still this lock's, since the caller is on the line's books
		granted := q.line.arrive(writer)
		if granted {
			q.hints.Arriving.Add(-1)
		}
		if granted || try() {
			q.hints.Stalled.Store(false)
			q.line.beginTurn()
			l.unlockQueues(q, new(queue)) // a reader wakes the next in its place
			return true
		}
		w.Data.status.Store(asleep)
		q.alarm.Set(w, w.Data.watchdog.Deadline())
		in.PushFront(w)
	}
	return true
}

// sleepAsClaimant returns true when the readers may have left, and false if it was cancelled.
func (l *Lock) sleepAsClaimant(c *call, spun spin.Outcome, drained func() bool) bool {
	q, w := l.prepare(c, spun)
	q.claimant.PushBack(w)
	if l.tryAgain(q, &q.claimant, w, drained) {
		return true
	}
	if l.block(c, &q.claimant) == cancelled {
		return false
	}
	q.Lock() // they are still this lock's, since an arrival is expected
	q.hints.Arriving.Add(-1)
	l.unlockQueues(q, new(queue))
	return true
}
