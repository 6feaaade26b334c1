// Package latch is the one shared/exclusive lock under tas.Lock, lwlock's types and the
// ends of a queue. A mutex is a latch that has no readers.
//
//	latch.go    the state word, and the ways in
//	queue.go    the protocol of sleeping and waking
//	call.go     the steps of any wait
//	acquire.go  those of a writer and of a reader
//	release.go  the releasing side
//	watch.go    waiting for a holder, and not for the lock
//	alarm.go    stuck reports
//	stats.go    counting
//
// The race detector gets sync.RWMutex's edges and no others. All that the latch does for
// itself is hidden from it, so whatever touches a shared field is marked go:norace.
package latch

import (
	"context"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// A Latch is unlocked as its zero value, and equals that whenever it is idle.
type Latch struct {
	state  uint32
	grants uint32                // shares that are counted in the state, and that no reader has picked up yet
	queue  atomic.Pointer[queue] // nil unless there are sleepers or statistics
}

// The state word alone gives exclusion. At most one of its first three bits is set:
//
//	Bit        Readers  Meaning
//	none       0        free
//	none       n        n readers hold it
//	reserved   n        one writer is next, and has not run yet. Readers come and go until it does.
//	claimed    n        one writer is next, and waits for n readers to leave
//	exclusive  0        one writer holds it
//
// "The writer" is the one goroutine that owns either of the last two. A reader adds itself first
// and looks afterwards, so while there is a writer the count may include some that will back out.
const (
	exclusive = 1 << iota // which is 1 for raw.Poll
	claimed
	reserved

	// These three are set only beside one of those, and go with it.
	queued   // the writer's release must see to the sleepers
	stalled  // the writer is not running, or has outlasted a waiter's polling. Nobody polls for it.
	draining // the writer sleeps, and the last reader to leave must wake it

	counting // keeps every acquisition off the fast paths, to be counted

	writer    = exclusive | claimed // keeps readers out
	anyWriter = writer | reserved   // keeps writers out

	reader    = 1 << 7
	readers   = (1<<24 - 1) * reader
	underflow = 1 << 31 // RUnlock took the count below zero
)

// A Kind is what differs between the locks that are made of a Latch.
type Kind struct {
	Stuck    *stuck.Policy // or nil for no reports
	Unlocked string        // what an Unlock of an unlocked one panics with
	Role     spin.Role     // of a writer that has just come
	// HasReaders may be false only if there are never any. A waiter then polls as the acquire setting says.
	HasReaders bool
}

// The edges run from a writer to everyone after it, and from a reader to writers only.
func (l *Latch) afterWriter() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(l), 1) }
func (l *Latch) afterReader() unsafe.Pointer { return unsafe.Add(unsafe.Pointer(l), 2) }

// hide begins an acquisition. The read shows a race with the making or zeroing of l, as sync's would.
func (l *Latch) hide() {
	race.Read(unsafe.Pointer(&l.state))
	race.Disable()
}

// leave is hide for a release. The read comes before the edge, or it would race with the last user's zeroing.
func (l *Latch) leave(edge unsafe.Pointer) {
	race.Read(unsafe.Pointer(&l.state))
	race.Release(edge)
	race.Disable()
}

// EnteredAsWriter gives the race detector the edges of a Lock. The methods here call it themselves.
func (l *Latch) EnteredAsWriter() {
	race.Acquire(l.afterWriter())
	race.Acquire(l.afterReader())
}

// EnteredAsReader is that for an RLock.
func (l *Latch) EnteredAsReader() { race.Acquire(l.afterWriter()) }

// LeavingAsReader is that for an RUnlock.
func (l *Latch) LeavingAsReader() { race.Release(l.afterReader()) }

// Lock acquires l exclusively.
func (l *Latch) Lock(k *Kind) {
	if !l.LockFast() {
		l.lockSlow(k)
	}
}

// LockFast acquires l exclusively if nothing at all is going on.
func (l *Latch) LockFast() bool {
	if race.Enabled {
		return l.TryLock()
	}
	return atomic.CompareAndSwapUint32(&l.state, 0, exclusive)
}

// TryLock acquires l exclusively if it is free.
func (l *Latch) TryLock() bool {
	l.hide()
	s := atomic.LoadUint32(&l.state)
	for s&(anyWriter|readers) == 0 && !atomic.CompareAndSwapUint32(&l.state, s, s|exclusive) {
		s = atomic.LoadUint32(&l.state)
	}
	race.Enable()
	if s&(anyWriter|readers) != 0 {
		return false
	}
	l.countUnwaited(s)
	l.EnteredAsWriter()
	return true
}

//go:noinline
func (l *Latch) lockSlow(k *Kind) { l.LockContext(context.Background(), k) }

// LockContext acquires l exclusively, unless ctx is done first.
func (l *Latch) LockContext(ctx context.Context, k *Kind) bool {
	c := l.Begin(ctx, k)
	acquired := c.Lock()
	c.End(acquired)
	if acquired {
		l.EnteredAsWriter()
	}
	return acquired
}

// Unlock releases the exclusive hold. It panics if there is none.
func (l *Latch) Unlock(k *Kind) {
	if race.Enabled || !atomic.CompareAndSwapUint32(&l.state, exclusive, 0) {
		l.unlockSlow(k)
	}
}

//go:noinline
func (l *Latch) unlockSlow(k *Kind) {
	heir := uint32(exclusive)
	if k.HasReaders {
		heir = reserved
	}
	l.unlock(k, release{bit: exclusive, heir: heir})
}

// Downgrade turns the exclusive hold into a shared one.
func (l *Latch) Downgrade(k *Kind) { l.unlock(k, release{bit: exclusive, kept: reader, heir: claimed}) }

func (l *Latch) unlock(k *Kind, r release) {
	l.leave(l.afterWriter())
	wasHeld := l.release(r)
	race.Enable()
	if !wasHeld {
		panic(k.Unlocked)
	}
}

// GiveUp ends a hold or a claim that its caller has not used.
func (l *Latch) GiveUp() {
	race.Disable()
	l.release(release{bit: atomic.LoadUint32(&l.state) & writer, heir: reserved})
	race.Enable()
}

// RLock acquires l shared.
func (l *Latch) RLock(k *Kind) {
	if !l.addReader() {
		l.rlockSlow(k)
	}
}

// addReader reports whether the reader may stay. If not, finishRLock must follow.
func (l *Latch) addReader() bool {
	if race.Enabled {
		l.hide()
		atomic.AddUint32(&l.state, reader)
		race.Enable()
		return false
	}
	return atomic.AddUint32(&l.state, reader)&(writer|counting) == 0
}

//go:noinline
func (l *Latch) rlockSlow(k *Kind) { l.finishRLock(context.Background(), k) }

// RLockContext acquires l shared, unless ctx is done first.
func (l *Latch) RLockContext(ctx context.Context, k *Kind) bool {
	return l.addReader() || l.finishRLock(ctx, k)
}

func (l *Latch) finishRLock(ctx context.Context, k *Kind) bool {
	c := l.Begin(ctx, k)
	acquired := c.share()
	c.End(acquired)
	if acquired {
		l.EnteredAsReader()
	}
	return acquired
}

// TryRLock acquires l shared if there is no writer.
func (l *Latch) TryRLock() bool {
	l.hide()
	acquired := l.tryShare()
	race.Enable()
	if acquired {
		l.countUnwaited(l.peek())
		l.EnteredAsReader()
	}
	return acquired
}

// RUnlock releases one shared hold. It panics if there is none.
func (l *Latch) RUnlock() {
	if race.Enabled {
		l.leave(l.afterReader())
	}
	if s := atomic.AddUint32(&l.state, minusReader); s&(underflow|draining) != 0 {
		l.runlockSlow(s)
	} else if race.Enabled {
		race.Enable()
	}
}

// peek reads the state, unseen by the race detector.
func (l *Latch) peek() uint32 {
	race.Disable()
	s := atomic.LoadUint32(&l.state)
	race.Enable()
	return s
}

// IsLocked reports whether a writer holds l.
func (l *Latch) IsLocked() bool { return l.peek()&exclusive != 0 }

// IsHeld reports whether a writer or a reader does.
func (l *Latch) IsHeld() bool { return l.peek()&(exclusive|readers) != 0 }

// HasWriter reports whether a writer holds l or has claimed it.
func (l *Latch) HasWriter() bool { return l.peek()&writer != 0 }

// WriterSleeps reports whether the writer sleeps in [Call.Drain].
func (l *Latch) WriterSleeps() bool { return l.peek()&draining != 0 }
