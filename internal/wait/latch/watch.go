package latch

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// A watcher waits for another's work, and so is never stuck.
var watching = Kind{HasReaders: true}

// AwaitRelease returns when those who hold l have released it. While it waits for readers it keeps new ones out.
func (l *Latch) AwaitRelease() {
	c := l.Begin(stuck.Never, &watching)
	c.awaitRelease()
	c.End(false)
	l.EnteredAsWriter()
}

//go:norace
func (c *Call) awaitRelease() {
	c.waited = true
	for l := c.l; ; {
		if l.tryClaim() { // any holders are readers
			c.Drain(l.tryEnter)
			l.GiveUp()
			return
		}
		q := c.lockQueue(false)
		if !l.flagIf(anyWriter, queued|stalled) {
			l.unlockQueue(q)
			continue
		}
		q.freeWaiters.PushBack(c.waiter)
		if c.sleep(q, &q.freeWaiters) == granted {
			return
		}
	}
}

// AwaitChange waits until changed returns true, or the exclusive hold has been released, and reports
// whether it was the second. changed must be true while there is no such hold. A holder that makes it
// true must do so with a full fence, and then call Notify.
func (l *Latch) AwaitChange(changed func() bool) (released bool) {
	c := l.Begin(stuck.Never, &watching)
	released = !c.Poll(spin.Awaited, changed) && c.sleepUntil(changed)
	c.End(false)
	return released
}

//go:norace
func (c *Call) sleepUntil(changed func() bool) (released bool) {
	for l := c.l; ; {
		q := c.lockQueue(false)
		// The flag goes first. Its partner is the holder's change, which comes before its look at the flag.
		isHeld := l.flagIf(exclusive, queued)
		if !isHeld || changed() {
			l.unlockQueue(q)
			return !isHeld
		}
		q.varWaiters.PushBack(c.waiter)
		if c.sleep(q, &q.varWaiters) == granted {
			return true
		}
		if changed() {
			return false
		}
	}
}

// Notify makes those in AwaitChange look again. The caller holds l exclusively.
//
//go:norace
func (l *Latch) Notify() {
	race.Disable()
	if atomic.LoadUint32(&l.state)&queued != 0 {
		var woken waiters
		q := l.lockQueue()
		chooseAll(&q.varWaiters, &woken, retry)
		l.unlockQueue(q)
		wake(&woken)
	}
	race.Enable()
}
