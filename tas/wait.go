package tas

import (
	"context"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// This is the waiter's side of the protocol in queue.go.

// lockSlow is Lock for a lock that was held. The frames from here to the sleep are few
// and small, since growing a new goroutine's stack costs more than its sleep does.
//
//go:noinline
func (l *Lock) lockSlow() {
	if outcome := l.spin(spin.Me()); outcome != spin.Acquired {
		l.sleep(context.Background(), outcome)
		spin.Me().Slept()
	}
}

// lockContextSlow reports whether it got l before ctx was done.
func (l *Lock) lockContextSlow(ctx context.Context) bool {
	outcome := l.spin(spin.Me())
	if outcome == spin.Acquired {
		return true
	}
	acquired := l.sleep(ctx, outcome)
	spin.Me().Slept()
	return acquired
}

func (l *Lock) spin(me spin.Spinner) spin.Outcome {
	if l.outlook() == spin.Hopeless {
		return spin.Declined
	}
	return me.Contend(&l.state, l.poll, l.callerIsWaker)
}

func (l *Lock) outlook() spin.Sight {
	if q := l.queue.Load(); q != nil {
		return q.hints.Outlook()
	}
	return spin.Held
}

func (l *Lock) callerIsWaker() bool {
	q := l.queue.Load()
	return q != nil && q.hints.CallerIsWaker()
}

// poll tries l once, in the way that the settings say.
func (l *Lock) poll() spin.Sight {
	k := knobs.Get()
	polls := 1
	if k.Delay == raw.WFE {
		polls = 2 // WFE runs only between polls, where it has a word to watch
	}
	if raw.Poll(k.Acquire, k.Delay, &l.state, polls) {
		return spin.Taken
	}
	return l.outlook()
}

// sleep waits in the queue, after spinning has ended in the given way.
func (l *Lock) sleep(ctx context.Context, spun spin.Outcome) bool {
	w := sleepers.Get()
	w.Data.watchdog.Start(ctx, stuckPolicy)
	q, first := l.enqueue(w, spun)
	acquired := first && l.try() // invariant 2
	for !acquired {
		w.Data.watchdog.Check()
		// A wake-up says only that the role may have changed.
		if w.Block(ctx.Done()) == park.Cancelled {
			l.abandon(q, w)
			sleepers.Put(w)
			return false
		}
		switch w.Data.role.Load() {
		case granted:
			acquired = true
		case competing:
			acquired = l.compete(q, w)
		}
	}
	l.leave(q, w)
	sleepers.Put(w)
	return true
}

// enqueue puts w last, and reports whether that is first too.
func (l *Lock) enqueue(w *sleeper, spun spin.Outcome) (q *queue, first bool) {
	w.Data.role.Store(asleep)
	w.Data.since = clock.Start()
	q = queues.Lock(&l.queue)
	defer q.Unlock()
	q.sleepers.PushBack(w)
	q.alarm.Set(w, w.Data.watchdog.Deadline())
	if !q.announced {
		q.announced = true
		atomic.StoreUint32(&l.countdown, 1)
		q.backstop.start(l, w.Bubbled())
	}
	first = q.sleepers.Len() == 1
	if first {
		q.beginTurn()
	}
	if spun == spin.Stalled { // others need not spin until the next Unlock
		q.hints.Stalled.Store(true)
		q.alert.Store(true)
	}
	return q, first
}

// compete is for the first sleeper, once it is woken. It reports whether that has
// the lock. If not, its role is asleep again.
func (l *Lock) compete(q *queue, w *sleeper) bool {
	// One try mostly succeeds if the lock has room for another CPU, and mostly fails if it has not.
	if l.try() {
		return true
	}
	if !w.Data.role.CompareAndSwap(competing, asleep) {
		return true // granted meanwhile
	}
	q.alert.Store(true)
	return l.try() // invariant 2
}

// leave takes out the first sleeper, which holds l. Its Unlock will wake the next.
func (l *Lock) leave(q *queue, w *sleeper) {
	q.Lock()
	q.sleepers.Remove(w)
	q.hints.Arriving.Store(0)
	q.hints.Stalled.Store(false)
	if q.sleepers.Len() == 0 {
		l.giveBack(q)
		return
	}
	q.beginTurn()
	q.Unlock()
}

// abandon takes out a cancelled sleeper, and passes on whatever it was given.
func (l *Lock) abandon(q *queue, w *sleeper) {
	q.Lock()
	if w.Data.role.Load() == granted {
		q.Unlock()
		l.leave(q, w)
		l.unlockUnseen()
		return
	}
	first := q.sleepers.Front() == w
	q.sleepers.Remove(w)
	if first {
		q.beginTurn()
	}
	q.Unlock()
	if first {
		l.serveIfFree() // invariant 2
	}
}
