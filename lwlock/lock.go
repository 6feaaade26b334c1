package lwlock

import (
	"context"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// Lock is a shared/exclusive lock, and a drop-in for sync.RWMutex. The zero
// value is unlocked. It must not be copied after first use.
//
// A writer that finds readers in keeps new readers out, so a goroutine must not
// take a read lock that it holds already. Newcomers may overtake sleepers, but
// not for long: the lock is handed to one that has waited a millisecond at the
// front. Up to 2²⁴-1 readers can hold it. The first wait allocates its queues.
type Lock struct {
	state  uint32
	edges  [2]byte // addresses for the race detector
	queues atomic.Pointer[queues]
}

// The state word. While a woken waiter is on its way no flag is set, so however
// long the queue, the goroutines that are running keep to the fast paths.
const (
	// The low bits count readers. A reader adds itself first and looks
	// afterwards, so the count briefly includes some that will back out.
	readers   = 1<<24 - 1
	underflow = 1 << 24 // RUnlock took the count below zero

	exclusive = 1 << 25 // a writer holds the lock
	claimed   = 1 << 26 // a writer is next, and waits for the readers to leave
	blocked   = exclusive | claimed

	// These three change only under queues.mu.
	wakeQueue    = 1 << 27 // releasing the writer's hold must wake the line
	wakeWatchers = 1 << 28 // WaitForVar or LockOrWait is waiting
	wakeClaimant = 1 << 29 // the last reader out must wake the writer that has claimed

	counting = 1 << 30 // keeps every acquisition off the fast paths, to be counted
)

// The race detector gets exactly sync.RWMutex's edges: from a writer to everyone
// after it, and from a reader to writers only.
func (l *Lock) afterWriter() unsafe.Pointer { return unsafe.Pointer(&l.edges[0]) }
func (l *Lock) afterReader() unsafe.Pointer { return unsafe.Pointer(&l.edges[1]) }

// Lock acquires l exclusively.
func (l *Lock) Lock() {
	if !atomic.CompareAndSwapUint32(&l.state, 0, exclusive) {
		l.lockSlow(nil)
	}
	if race.Enabled {
		race.Acquire(l.afterReader())
	}
}

// TryLock acquires l exclusively if it is free, and reports whether it did.
func (l *Lock) TryLock() bool {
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
	if ctx.Err() != nil || !l.TryLock() && !l.lockSlow(ctx.Done()) {
		return ctx.Err()
	}
	race.Acquire(l.afterReader())
	return nil
}

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (l *Lock) Unlock() {
	if race.Enabled {
		race.Release(l.afterWriter())
	}
	if !atomic.CompareAndSwapUint32(&l.state, exclusive, 0) {
		l.release(exclusive, 0)
	}
}

// Downgrade turns the exclusive hold into a shared one, with no writer in
// between. It panics if there is none.
func (l *Lock) Downgrade() {
	race.Release(l.afterWriter())
	l.release(exclusive, 1)
}

// RLock acquires l shared.
func (l *Lock) RLock() {
	if race.Enabled {
		l.rlock(nil)
	} else if atomic.AddUint32(&l.state, 1) >= exclusive {
		l.rlockSlow(nil)
	}
}

func (l *Lock) rlock(done <-chan struct{}) bool {
	race.Disable()
	s := atomic.AddUint32(&l.state, 1)
	race.Enable()
	if s >= exclusive && !l.rlockSlow(done) {
		return false
	}
	race.Acquire(l.afterWriter())
	return true
}

// TryRLock acquires l shared if no writer holds it or is next, and reports whether it did.
func (l *Lock) TryRLock() bool {
	race.Disable()
	ok := l.tryShare()
	s := atomic.LoadUint32(&l.state)
	race.Enable()
	if ok {
		l.count(s)
		race.Acquire(l.afterWriter())
	}
	return ok
}

// RLockContext acquires l shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (l *Lock) RLockContext(ctx context.Context) error {
	if ctx.Err() != nil || !l.TryRLock() && !l.rlock(ctx.Done()) {
		return ctx.Err()
	}
	return nil
}

// RUnlock releases one shared hold. It panics if there is none.
func (l *Lock) RUnlock() {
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

// RLocker returns a sync.Locker whose Lock and Unlock are l's RLock and RUnlock.
func (l *Lock) RLocker() sync.Locker { return (*rlocker)(l) }

type rlocker Lock

func (r *rlocker) Lock()   { (*Lock)(r).RLock() }
func (r *rlocker) Unlock() { (*Lock)(r).RUnlock() }
