package lwlock

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

var stuckPolicy = stuck.NewPolicy("lwlock", 0)

// SetStuckHandler says what happens when a goroutine has waited for the given time to
// lock or read-lock any lock of this package. That goroutine calls report, once, with its
// own stack, and then goes on waiting; report must not panic unless the program is to end.
//
// Until this is called there are no reports. A nil report prints the stack on standard
// error, and a time of zero or less turns reports off. Waits that have begun are not
// affected. [Lock.LockOrWait] and [Lock.WaitForVar] wait for another's work, and never report.
//
// Until its report a waiter has a timer, which hides it from the runtime's
// deadlock detector and from the goroutineleak profile.
func SetStuckHandler(after time.Duration, report func(waited time.Duration, stack []byte)) {
	stuckPolicy.Set(after, report)
}

// A call is one method call on its way through the slow paths, where it may wait several
// times. It is small, since growing a new goroutine's stack costs more than its sleep does.
type call struct {
	ctx     context.Context
	spinner spin.Spinner
	stats   *counters // nil unless the lock is counting
	waiter  *waiter   // nil until it first queues
	spun    bool
}

func (l *Lock) newCall(ctx context.Context, me spin.Spinner) call {
	return call{ctx: ctx, spinner: me, stats: l.counters(atomic.LoadUint32(&l.state))}
}

func (c *call) getWaiter() *waiter {
	if c.waiter == nil {
		c.waiter = waiters.Get()
		c.waiter.Data.watchdog.Start(c.ctx, stuckPolicy)
		if c.stats != nil {
			c.waiter.Data.queuedAt = clock.Now()
		}
	}
	return c.waiter
}

// end takes the Spinner afresh, since the stack may have moved in a sleep.
func (c *call) end(me spin.Spinner, acquired bool) {
	if c.stats != nil {
		c.count(acquired)
	}
	if c.waiter != nil {
		me.Slept()
		waiters.Put(c.waiter)
	}
}

func (c *call) count(acquired bool) {
	if acquired {
		add(&c.stats.acquisitions, 1)
	}
	if c.waiter != nil {
		add(&c.stats.waits, 1)
		add(&c.stats.waited, int64(clock.Since(c.waiter.Data.queuedAt)))
	} else if c.spun {
		add(&c.stats.spins, 1)
	}
}
