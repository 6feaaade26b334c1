package lwlock

import (
	"context"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/wait/spin"
)

// This is the acquiring side of the protocol in queue.go, as far as it does not sleep.

// tryShare adds a reader unless a writer holds or has claimed the lock.
func (l *Lock) tryShare() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&blocked != 0 {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s+1) {
			return true
		}
	}
}

// tryClaim makes the caller the writer, unless there is one. That takes the lock if
// it has no readers, and claims it if it has.
func (l *Lock) tryClaim() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&blocked != 0 {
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

// tryEnter reports whether the writer, which is the caller, now holds the lock. It
// turns a claim into the exclusive hold if the readers have left.
func (l *Lock) tryEnter() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&exclusive != 0 {
			return true
		}
		if s&readers != 0 {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s-claimed+exclusive) {
			return true
		}
	}
}

// giveUp releases whichever bit the writer, which is the caller, owns.
func (l *Lock) giveUp() { l.release(atomic.LoadUint32(&l.state)&blocked, 0) }

func (l *Lock) outlook() spin.Sight {
	if q := l.queues.Load(); q != nil {
		return q.hints.Outlook()
	}
	return spin.Held
}

func (l *Lock) callerIsWaker() bool {
	q := l.queues.Load()
	return q != nil && q.hints.CallerIsWaker()
}

// sight is what a poll shows whose try did or did not succeed.
func (l *Lock) sight(succeeded bool) spin.Sight {
	if succeeded {
		return spin.Taken
	}
	return l.outlook()
}

// contend spins on try for as long as that pays.
func (l *Lock) contend(c *call, try func() bool) spin.Outcome {
	if l.outlook() == spin.Hopeless {
		return spin.Declined
	}
	return c.spinner.Contend(&l.state, func() spin.Sight { return l.sight(try()) }, l.callerIsWaker)
}

//go:noinline
func (l *Lock) lockSlow() { l.lock(context.Background()) }

// lock makes the caller the writer, and then waits for the readers to leave. It
// reports whether it got l before ctx was done.
func (l *Lock) lock(ctx context.Context) bool {
	c := l.newCall(ctx, spin.Me())
	acquired := l.claim(&c) && l.drain(&c, l.tryEnter)
	c.end(spin.Me(), acquired)
	return acquired
}

// claim makes the caller the writer, unless it is cancelled.
func (l *Lock) claim(c *call) bool {
	if l.tryClaim() {
		return true
	}
	c.spun = true
	outcome := l.contend(c, l.tryClaim)
	return outcome == spin.Acquired || l.sleepInLine(c, true, outcome)
}

// drain makes the writer wait until the readers have left. If cancelled, it gives the lock up.
func (l *Lock) drain(c *call, drained func() bool) bool {
	for !drained() {
		c.spun = true
		// A claimant holds everyone up, so it neither stands off nor saves on polls.
		outcome := c.spinner.Await(func() spin.Sight { return l.sight(drained()) })
		if outcome != spin.Acquired && !l.sleepAsClaimant(c, outcome, drained) {
			l.giveUp()
			return false
		}
	}
	return true
}

//go:noinline
func (l *Lock) rlockSlow() { l.share(context.Background()) }

// share continues an RLock that has added itself and found a flag. It reports
// whether it got l before ctx was done.
func (l *Lock) share(ctx context.Context) bool {
	c := l.newCall(ctx, spin.Me())
	// No writer can enter while the caller is counted. So if there is none now, the share is good.
	acquired := atomic.LoadUint32(&l.state)&blocked == 0
	if !acquired {
		c.spun = true
		l.dropShare()
		l.standAside(&c, spin.SaturatedLock)
		outcome := l.contend(&c, l.tryShare)
		acquired = outcome == spin.Acquired || l.sleepInLine(&c, false, outcome)
	}
	c.end(spin.Me(), acquired)
	return acquired
}

// standAside is for a reader that a writer has turned away.
func (l *Lock) standAside(c *call, ratio float64) {
	if c.ctx.Done() == nil && l.outlook() == spin.Held && !l.callerIsWaker() {
		c.spinner.StandAside(&l.state, ratio)
	}
}
