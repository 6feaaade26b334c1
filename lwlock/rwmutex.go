package lwlock

import (
	"context"
	"sync"

	"github.com/spinwright/spinwright/internal/raw"
)

// RWMutex is a drop-in for sync.RWMutex, and the type to embed. It is a [Lock] that has
// only sync.RWMutex's methods and the two that take a context, so it shadows nothing else.
// The zero value is unlocked, and so an idle RWMutex equals it. It must not be copied after first use.
type RWMutex struct{ lock Lock }

// Lock acquires m exclusively.
func (m *RWMutex) Lock() { raw.Inline(func() { m.lock.Lock() }) }

// TryLock acquires m exclusively if it is free, and reports whether it did.
func (m *RWMutex) TryLock() bool { return m.lock.TryLock() }

// LockContext acquires m exclusively, or returns ctx's error without it. A
// context that is done already never gets the lock.
func (m *RWMutex) LockContext(ctx context.Context) error { return m.lock.LockContext(ctx) }

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (m *RWMutex) Unlock() { raw.Inline(func() { m.lock.Unlock() }) }

// RLock acquires m shared. A goroutine must not take a read lock that it holds already.
func (m *RWMutex) RLock() { raw.Inline(func() { m.lock.RLock() }) }

// TryRLock acquires m shared if no writer holds it or is next, and reports whether it did.
func (m *RWMutex) TryRLock() bool { return m.lock.TryRLock() }

// RLockContext acquires m shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (m *RWMutex) RLockContext(ctx context.Context) error { return m.lock.RLockContext(ctx) }

// RUnlock releases one shared hold. It panics if there is none.
func (m *RWMutex) RUnlock() { raw.Inline(func() { m.lock.RUnlock() }) }

// RLocker returns a sync.Locker whose Lock and Unlock are m's RLock and RUnlock.
func (m *RWMutex) RLocker() sync.Locker { return m.lock.RLocker() }
