package tas

import (
	"context"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Lock is a mutual exclusion lock, and a drop-in for sync.Mutex. The zero value
// is unlocked. It must not be copied after first use.
//
// A goroutine that finds it held spins, then yields, then sleeps. Newcomers may
// overtake the sleepers, but the first sleeper is handed the lock after a turn of
// at most about a millisecond. The first sleep allocates a queue, which the Lock keeps.
//
// Unlock is a release store: unlike sync.Mutex's, it is not a full fence.
type Lock struct {
	state uint32 // 0 or held
	// queued is nonzero while the queue has a waiter. The holder also counts it down
	// to 1, and then looks at the clock: here, that moves no second cache line.
	queued uint32
	queue  atomic.Pointer[queue]
}

const held = 1

// Lock acquires l.
func (l *Lock) Lock() {
	if atomic.SwapUint32(&l.state, held) != 0 {
		l.lockSlow(nil)
	}
}

// TryLock acquires l if it is free, and reports whether it did.
func (l *Lock) TryLock() bool {
	return atomic.LoadUint32(&l.state) == 0 && atomic.CompareAndSwapUint32(&l.state, 0, held)
}

// LockContext acquires l, or returns ctx's error without it. A context that is
// done already never gets the lock.
func (l *Lock) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if l.TryLock() || l.lockSlow(ctx.Done()) {
		return nil
	}
	return ctx.Err()
}

// Unlock releases l, from any goroutine. It panics if l is not locked.
func (l *Lock) Unlock() {
	raw.Inline(func() {
		if atomic.LoadUint32(&l.state) == held && atomic.LoadUint32(&l.queued) == 0 {
			raw.StoreRelease32(&l.state, 0)
		} else {
			l.unlockSlow()
		}
	})
}

func (l *Lock) unlockSlow() {
	if atomic.LoadUint32(&l.state) != held {
		panic(textbook.Unlocked)
	}
	q := l.queue.Load()
	if n := atomic.LoadUint32(&l.queued); n > 1 && !q.alert.Load() && !q.stalled.Load() {
		raw.StoreRelease32(&l.queued, n-1) // if this undoes a change, serve puts it right
		raw.StoreRelease32(&l.state, 0)
		return
	}
	l.serve(q)
}

func (l *Lock) lockSlow(done <-chan struct{}) bool {
	return !l.stalled() && l.spin() || l.wait(done)
}

// stalled reports whether a waiter has given up spinning and no Unlock has come
// since. Then the holder is probably not running, and were thousands to spin
// their budget in turn, it would be tens of milliseconds before it did.
func (l *Lock) stalled() bool {
	return atomic.LoadUint32(&l.queued) != 0 && l.queue.Load().stalled.Load()
}

// spin polls l for a bounded time, and reports whether it got it.
func (l *Lock) spin() bool {
	if spin.Off || !spin.Parallel() {
		return false
	}
	k := knobs.Get()
	polls := 1
	if k.Delay == raw.WFE {
		polls = 2 // WFE runs only between polls, where it has a word to watch
	}
	for _, gap := range spin.Mutex {
		spin.Pause(gap)
		if raw.Poll(k.Acquire, k.Delay, &l.state, polls) {
			return true
		}
	}
	return false
}
