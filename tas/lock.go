package tas

import (
	"context"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Mutex is a mutual exclusion lock, and a drop-in for sync.Mutex. It is another
// name for [Lock], and the one to embed: a field named Lock would hide the method.
type Mutex = Lock

// Lock is a mutual exclusion lock, and a drop-in for sync.Mutex. The zero value
// is unlocked, and so an idle Lock equals it. It must not be copied after first use.
//
// A goroutine that finds it held spins for as long as that pays, and then sleeps.
// Sleepers enter in order. Running goroutines may overtake the first of them for
// at most half a millisecond, and then it is handed the lock.
//
// Unlock never gives up the CPU. Unlike sync.Mutex's, it need not be a full fence.
type Lock struct {
	debug lockdebug.Tracker

	state uint32 // 0 or held
	// countdown is 0 until a sleeper has joined the queue. From then on the holders count
	// it down to 1, and then serve the queue. Here, that moves no second cache line.
	countdown uint32
	queue     atomic.Pointer[queue] // nil unless there are sleepers
}

const held = 1

// Lock acquires l.
func (l *Lock) Lock() {
	if lockdebug.On {
		l.debug.Want(lockdebug.Exclusive)
	}
	if atomic.SwapUint32(&l.state, held) != 0 {
		l.lockSlow()
	}
	if lockdebug.On {
		l.debug.Got(lockdebug.Exclusive)
	}
}

// TryLock acquires l if it is free, and reports whether it did.
func (l *Lock) TryLock() bool {
	if lockdebug.On {
		return l.debug.GotIf(l.try(), lockdebug.Exclusive)
	}
	return l.try()
}

func (l *Lock) try() bool {
	return atomic.LoadUint32(&l.state) == 0 && atomic.CompareAndSwapUint32(&l.state, 0, held)
}

// LockContext acquires l, or returns ctx's error without it. A context that is
// done already never gets the lock.
func (l *Lock) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if lockdebug.On {
		l.debug.Want(lockdebug.Exclusive)
	}
	if l.debug.GotIf(l.try() || l.lockContextSlow(ctx), lockdebug.Exclusive) {
		return nil
	}
	return ctx.Err()
}

// Unlock releases l, from any goroutine. It panics if l is not locked.
func (l *Lock) Unlock() {
	if lockdebug.On {
		l.debug.Release(lockdebug.Exclusive)
	}
	raw.Inline(func() {
		// One branch leads to the exchange. With two, an uncontended lock was 10% slower.
		if n := atomic.LoadUint32(&l.countdown); n|raw.UnlockByStore() == 0 {
			if atomic.SwapUint32(&l.state, 0) != held {
				panic(textbook.Unlocked)
			}
			if atomic.LoadUint32(&l.countdown) != 0 { // the first sleeper has come meanwhile
				l.serveIfFree()
			}
		} else if n == 0 && atomic.LoadUint32(&l.state) == held {
			raw.Put32(&l.state, 0)
			if atomic.LoadUint32(&l.countdown) != 0 { // likewise
				l.serveIfFree()
			}
		} else {
			l.unlockQueued()
		}
	})
}

// unlockUnseen is Unlock for a hold that lockdebug does not know of.
func (l *Lock) unlockUnseen() {
	if lockdebug.On {
		l.debug.Got(lockdebug.Exclusive)
	}
	l.Unlock()
}

// AssertHeld panics if nobody holds l. Under the lockdebug build tag it panics
// unless the calling goroutine is the one that locked it.
func (l *Lock) AssertHeld() {
	if atomic.LoadUint32(&l.state) != held {
		panic("tas: AssertHeld of unlocked lock")
	}
	if !l.debug.CallerMayHold(lockdebug.Exclusive) {
		panic("tas: AssertHeld of a lock that another goroutine holds")
	}
}
