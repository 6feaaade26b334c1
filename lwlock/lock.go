package lwlock

import (
	"context"
	"sync"

	"github.com/spinwright/spinwright/internal/wait/hooks"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Lock is a shared/exclusive lock with all that [RWMutex] has, and more. The zero value
// is unlocked, and so an idle Lock equals it. It must not be copied after first use.
//
// A writer that finds readers in keeps new readers out, so a goroutine must not take
// a read lock that it holds already. The order of service is sync.RWMutex's: when a writer
// leaves, the readers that sleep go in, and writers that sleep enter in order. Running
// writers may overtake the first of those, and once that has lost for 1 to 8 ms, by their number, they are
// handed the lock. Up to 2²⁴-1 readers can hold the lock.
//
// The last user may zero or reuse the lock as soon as its own Unlock returns.
type Lock struct {
	hooks hooks.Hooks
	latch latch.Latch
}

var kind = latch.Kind{Stuck: stuckPolicy, Unlocked: "lwlock: Unlock of unlocked lock", Role: spin.Writer, HasReaders: true}

// Lock acquires l exclusively.
func (l *Lock) Lock() {
	if hooks.On {
		l.hooks.Want(hooks.Exclusive)
	}
	l.latch.Lock(&kind)
	if hooks.On {
		l.hooks.Got(hooks.Exclusive)
	}
}

// TryLock acquires l exclusively if it is free, and reports whether it did.
func (l *Lock) TryLock() bool { return l.hooks.GotIf(l.latch.TryLock(), hooks.Exclusive) }

// LockContext acquires l exclusively, or returns ctx's error without it. A
// context that is done already never gets the lock.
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

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (l *Lock) Unlock() {
	if hooks.On {
		l.hooks.Release(hooks.Exclusive)
	}
	l.latch.Unlock(&kind)
}

// Downgrade turns the exclusive hold into a shared one, with no writer in
// between. It panics if there is none.
func (l *Lock) Downgrade() {
	l.hooks.Downgrade()
	l.latch.Downgrade(&kind)
}

// RLock acquires l shared.
func (l *Lock) RLock() {
	if hooks.On {
		l.hooks.Want(hooks.Shared)
	}
	l.latch.RLock(&kind)
	if hooks.On {
		l.hooks.Got(hooks.Shared)
	}
}

// TryRLock acquires l shared if no writer holds it or is next, and reports whether it did.
func (l *Lock) TryRLock() bool { return l.hooks.GotIf(l.latch.TryRLock(), hooks.Shared) }

// RLockContext acquires l shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (l *Lock) RLockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.hooks.WantUntil(ctx, hooks.Shared)
	if !l.hooks.GotIf(l.latch.RLockContext(ctx, &kind), hooks.Shared) {
		return ctx.Err()
	}
	return nil
}

// RUnlock releases one shared hold. It panics if there is none.
func (l *Lock) RUnlock() {
	if hooks.On {
		l.hooks.Release(hooks.Shared)
	}
	l.latch.RUnlock()
}

// AssertHeld panics if no writer holds l. Under the lockdebug build tag it panics
// unless the calling goroutine is the one that locked it.
func (l *Lock) AssertHeld() {
	if !l.latch.IsLocked() {
		panic("lwlock: AssertHeld of a lock that no writer holds")
	}
	if !l.hooks.CallerMayHold(hooks.Exclusive) {
		panic("lwlock: AssertHeld of a lock that another goroutine holds")
	}
}

// AssertRHeld panics if nobody holds l. A writer's hold will do, since a writer may read.
// Under the lockdebug build tag the hold must be the calling goroutine's.
func (l *Lock) AssertRHeld() {
	if !l.latch.IsHeld() {
		panic("lwlock: AssertRHeld of unlocked lock")
	}
	if !l.hooks.CallerMayHold(hooks.Shared) {
		panic("lwlock: AssertRHeld of a lock that only other goroutines hold")
	}
}

// RLocker returns a sync.Locker whose Lock and Unlock are l's RLock and RUnlock.
func (l *Lock) RLocker() sync.Locker { return (*rlocker)(l) }

type rlocker Lock

func (r *rlocker) Lock()   { (*Lock)(r).RLock() }
func (r *rlocker) Unlock() { (*Lock)(r).RUnlock() }
