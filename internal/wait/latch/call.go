package latch

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// A Call is one acquisition on its way through the slow paths, where it may wait several
// times. It is small, since growing a new goroutine's stack costs more than its sleep does.
type Call struct {
	l        *Latch
	kind     *Kind
	done     <-chan struct{}
	watchdog stuck.Watchdog
	waiter   *waiter // nil until it first sleeps
	bubbled  bool    // known once it has a waiter
	waited   bool
}

// Begin starts a Call, which the race detector does not see until End.
func (l *Latch) Begin(ctx context.Context, k *Kind) Call {
	done := ctx.Done()
	l.hide()
	return Call{l: l, kind: k, done: done, watchdog: k.Stuck.Watchdog(ctx)}
}

// End must follow Begin.
//
//go:norace
func (c *Call) End(acquired bool) {
	if s := atomic.LoadUint32(&c.l.state); s&counting != 0 {
		c.count(acquired)
	}
	if c.waiter != nil {
		waiterPool.Put(c.waiter)
	}
	race.Enable()
}

// Poll calls try for as long as the policy says.
func (c *Call) Poll(role spin.Role, try func() bool) bool {
	c.waited = true
	return spin.For(&c.l.state).Poll(role, &c.l.state, stalled, try)
}

// lockQueue returns the queue, locked, and readies the caller to join it.
func (c *Call) lockQueue(asWriter bool) *queue {
	if c.waiter == nil {
		c.getWaiter(asWriter)
	}
	return c.l.lockQueue()
}

//go:norace
func (c *Call) getWaiter(asWriter bool) {
	// The clock would add a tenth to a reader's sleep, so it is read only for those who need it.
	var now time.Time
	if asWriter || c.done != nil || c.watchdog.IsSet() || park.RelaysInUse() || atomic.LoadUint32(&c.l.state)&counting != 0 {
		now = clock.Now()
		c.bubbled = clock.IsBubbled(now)
	}
	c.waiter = waiterPool.GetForLock(c.bubbled)
	c.waiter.Data.since = now
}

// sleep is for a caller that has just joined a list of q. It unlocks q, and returns the status
// that a waker gave, or cancelled.
//
//go:norace
func (c *Call) sleep(q *queue, in *waiters) (status uint32) {
	w, done := c.waiter, c.done
	w.Data.inQueue = true
	w.Data.status.Store(asleep)
	c.setAlarm(q)
	q.mu.Unlock()
	for {
		if !w.Block(done) {
			if c.withdraw(q, in) {
				return cancelled
			}
			done = nil // invariant 5
		}
		if status := w.Data.status.Load(); status != asleep {
			return status
		}
		race.Enable() // for the user's handler
		c.watchdog.Check(w.Data.since)
		race.Disable()
	}
}

// withdraw takes a cancelled caller out of the queue, unless a waker has.
//
//go:norace
func (c *Call) withdraw(q *queue, in *waiters) bool {
	q.mu.Lock()
	if !c.waiter.Data.inQueue { // and q may be another latch's by now
		q.mu.Unlock()
		return false
	}
	in.Remove(c.waiter)
	if in == &q.claimant {
		atomic.AndUint32(&c.l.state, ^uint32(draining))
	}
	c.l.unlockQueue(q)
	return true
}
