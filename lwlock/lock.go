package lwlock

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Lock is a shared/exclusive lock with all that [RWMutex] has, and more. The zero value
// is unlocked, and so an idle Lock equals it. It must not be copied after first use.
//
// A writer that finds readers in keeps new readers out, so a goroutine must not take
// a read lock that it holds already. Sleepers enter in order. Running goroutines may
// overtake the first of them for half a millisecond, and then the next writer to leave
// hands it the lock. Up to 2²⁴-1 readers can hold the lock.
type Lock struct {
	debug lockdebug.Tracker

	state uint32
	// countdown is nonzero while woken sleepers compete. The release that finds it at 1 looks
	// at the clock. It is here and not in the queues, so that counting moves no second cache line.
	countdown uint32
	queues    atomic.Pointer[queues] // nil unless there are sleepers or statistics
}

// The state word. queue.go has the protocol.
const (
	// The low bits count readers. A reader adds itself first and looks
	// afterwards, so the count briefly includes some that will back out.
	readers   = 1<<24 - 1
	underflow = 1 << 24 // RUnlock took the count below zero

	// Any bit from here on sends RLock to its slow path.
	exclusive = 1 << 25 // a writer holds the lock
	claimed   = 1 << 26 // a writer is next, and waits for the readers to leave
	blocked   = exclusive | claimed

	wakeLine     = 1 << 27 // the writer's release must see to the sleeping readers and writers
	wakeWatchers = 1 << 28 // WaitForVar or LockOrWait is waiting
	wakeClaimant = 1 << 29 // the last reader out must wake the writer that has claimed

	counting = 1 << 30 // keeps every acquisition off the fast paths, to be counted
)

// The race detector gets sync.RWMutex's edges: from a writer to everyone after it, and
// from a reader to writers only. Each kind needs an address at which no atomic starts.
func (l *Lock) afterWriter() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(l), 1) }
func (l *Lock) afterReader() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(l), 2) }

// Lock acquires l exclusively.
func (l *Lock) Lock() {
	if lockdebug.On {
		l.debug.Want(lockdebug.Exclusive)
	}
	if !atomic.CompareAndSwapUint32(&l.state, 0, exclusive) {
		l.lockSlow()
	}
	if race.Enabled {
		race.Acquire(l.afterReader())
	}
	if lockdebug.On {
		l.debug.Got(lockdebug.Exclusive)
	}
}

// TryLock acquires l exclusively if it is free, and reports whether it did.
func (l *Lock) TryLock() bool { return l.debug.GotIf(l.tryLock(), lockdebug.Exclusive) }

func (l *Lock) tryLock() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&(blocked|readers) != 0 {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s|exclusive) {
			l.count(s)
			race.Acquire(l.afterReader())
			return true
		}
	}
}

// LockContext acquires l exclusively, or returns ctx's error without it. A
// context that is done already never gets the lock.
func (l *Lock) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.debug.Want(lockdebug.Exclusive)
	if !l.debug.GotIf(l.tryLock() || l.lock(ctx), lockdebug.Exclusive) {
		return ctx.Err()
	}
	race.Acquire(l.afterReader())
	return nil
}

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (l *Lock) Unlock() {
	if lockdebug.On {
		l.debug.Release(lockdebug.Exclusive)
	}
	if race.Enabled {
		race.Release(l.afterWriter())
	}
	if atomic.LoadUint32(&l.countdown) != 0 || !atomic.CompareAndSwapUint32(&l.state, exclusive, 0) {
		l.unlockSlow()
	}
}

// Downgrade turns the exclusive hold into a shared one, with no writer in
// between. It panics if there is none.
func (l *Lock) Downgrade() {
	l.debug.Downgrade()
	race.Release(l.afterWriter())
	l.release(exclusive, 1)
}

// RLock acquires l shared.
func (l *Lock) RLock() {
	if lockdebug.On {
		l.debug.Want(lockdebug.Shared)
	}
	if race.Enabled {
		l.rlock(context.Background())
	} else if atomic.AddUint32(&l.state, 1) >= exclusive {
		l.rlockSlow()
	}
	if lockdebug.On {
		l.debug.Got(lockdebug.Shared)
	}
}

func (l *Lock) rlock(ctx context.Context) bool {
	race.Disable()
	s := atomic.AddUint32(&l.state, 1)
	race.Enable()
	if s >= exclusive && !l.share(ctx) {
		return false
	}
	race.Acquire(l.afterWriter())
	return true
}

// TryRLock acquires l shared if no writer holds it or is next, and reports whether it did.
func (l *Lock) TryRLock() bool { return l.debug.GotIf(l.tryRLock(), lockdebug.Shared) }

func (l *Lock) tryRLock() bool {
	race.Disable()
	ok := l.tryShare()
	race.Enable()
	if ok {
		race.Acquire(l.afterWriter())
		l.count(l.peek())
	}
	return ok
}

// RLockContext acquires l shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (l *Lock) RLockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.debug.Want(lockdebug.Shared)
	if !l.debug.GotIf(l.tryRLock() || l.rlock(ctx), lockdebug.Shared) {
		return ctx.Err()
	}
	return nil
}

// RUnlock releases one shared hold. It panics if there is none.
func (l *Lock) RUnlock() {
	if lockdebug.On {
		l.debug.Release(lockdebug.Shared)
	}
	if race.Enabled {
		race.Release(l.afterReader())
		race.Disable()
	}
	if s := atomic.AddUint32(&l.state, ^uint32(0)); s&(underflow|wakeClaimant) != 0 {
		l.runlockSlow(s)
	} else if race.Enabled {
		race.Enable()
	}
}

// AssertHeld panics if no writer holds l. Under the lockdebug build tag it panics
// unless the calling goroutine is the one that locked it.
func (l *Lock) AssertHeld() {
	if l.peek()&exclusive == 0 {
		panic("lwlock: AssertHeld of a lock that no writer holds")
	}
	if !l.debug.CallerMayHold(lockdebug.Exclusive) {
		panic("lwlock: AssertHeld of a lock that another goroutine holds")
	}
}

// AssertRHeld panics if nobody holds l. A writer's hold will do, since a writer may read.
// Under the lockdebug build tag the hold must be the calling goroutine's.
func (l *Lock) AssertRHeld() {
	if l.peek()&(exclusive|readers) == 0 {
		panic("lwlock: AssertRHeld of unlocked lock")
	}
	if !l.debug.CallerMayHold(lockdebug.Shared) {
		panic("lwlock: AssertRHeld of a lock that only other goroutines hold")
	}
}

// peek reads the state without ordering anything for the race detector.
func (l *Lock) peek() uint32 {
	race.Disable()
	s := atomic.LoadUint32(&l.state)
	race.Enable()
	return s
}

// RLocker returns a sync.Locker whose Lock and Unlock are l's RLock and RUnlock.
func (l *Lock) RLocker() sync.Locker { return (*rlocker)(l) }

type rlocker Lock

func (r *rlocker) Lock()   { (*Lock)(r).RLock() }
func (r *rlocker) Unlock() { (*Lock)(r).RUnlock() }
