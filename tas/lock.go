package tas

import (
	"context"

	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/wait/hooks"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Mutex is a mutual exclusion lock, and a drop-in for sync.Mutex. It is another
// name for [Lock], and the one to embed: a field named Lock would hide the method.
type Mutex = Lock

// Lock is a mutual exclusion lock, and a drop-in for sync.Mutex. The zero value
// is unlocked, and so an idle Lock equals it. It must not be copied after first use.
//
// A goroutine that finds it held polls for as long as that has been paying, and then
// sleeps. Sleepers enter in order. As with sync.Mutex, running goroutines may overtake
// the first of them, and once that has lost for 1 to 8 ms, by their number, they are handed the lock.
//
// Unlock never gives up the CPU. The last user may zero or reuse the lock as soon as its own Unlock returns.
type Lock struct {
	hooks hooks.Hooks
	latch latch.Latch
}

var kind = latch.Kind{Stuck: stuckPolicy, Unlocked: textbook.Unlocked, Role: spin.Mutex}

// Lock acquires l.
func (l *Lock) Lock() {
	if hooks.On {
		l.hooks.Want(hooks.Exclusive)
	}
	l.latch.Lock(&kind)
	if hooks.On {
		l.hooks.Got(hooks.Exclusive)
	}
}

// TryLock acquires l if it is free, and reports whether it did.
func (l *Lock) TryLock() bool {
	if hooks.On {
		return l.hooks.GotIf(l.latch.TryLock(), hooks.Exclusive)
	}
	return l.latch.TryLock()
}

// LockContext acquires l, or returns ctx's error without it. A context that is
// done already never gets the lock.
func (l *Lock) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.hooks.WantUntil(ctx, hooks.Exclusive)
	if !l.hooks.GotIf(l.latch.LockFast() || l.latch.LockContext(ctx, &kind), hooks.Exclusive) {
		return ctx.Err()
	}
	return nil
}

// Unlock releases l, from any goroutine. It panics if l is not locked.
func (l *Lock) Unlock() {
	if hooks.On {
		l.hooks.Release(hooks.Exclusive)
	}
	l.latch.Unlock(&kind)
}

// AssertHeld panics if nobody holds l. Under the lockdebug build tag it panics
// unless the calling goroutine is the one that locked it.
func (l *Lock) AssertHeld() {
	if !l.latch.IsLocked() {
		panic("tas: AssertHeld of unlocked lock")
	}
	if !l.hooks.CallerMayHold(hooks.Exclusive) {
		panic("tas: AssertHeld of a lock that another goroutine holds")
	}
}
