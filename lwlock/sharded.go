package lwlock

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/hooks"
)

// Sharded is a drop-in for a sync.RWMutex round data that is nearly always read. Once
// readers contend, each writes only to a cache line of its own, so reading scales with the
// CPUs. The zero value is unlocked. It must not be copied after first use.
//
// It is four words until then. The shards take 256 bytes for each of GOMAXPROCS, and a writer has to
// read them all, so they are given up while writes are frequent. sync.RWMutex or [RWMutex] is
// the better choice where writes always are, and where readers seldom meet.
//
// Waiting is as for [Lock]: nobody starves, and a goroutine must not take a read lock
// that it holds already.
type Sharded struct {
	gate     Lock // shards.go has the protocol
	holds    holdCount
	central  count
	overlaps count // of readers in the central count, since the last write
	shards   atomic.Pointer[shardSet]
}

// Lock acquires l exclusively.
func (l *Sharded) Lock() {
	if hooks.On {
		l.gate.hooks.Want(hooks.Exclusive)
	}
	raw.Inline(func() {
		hasGate := l.gate.latch.LockFast()
		if !hasGate || !l.isQuiet() {
			l.lockSlow(hasGate)
		}
		l.gate.latch.EnteredAsWriter()
	})
	if hooks.On {
		l.gate.hooks.Got(hooks.Exclusive)
	}
}

// TryLock acquires l exclusively if it is free, and reports whether it did.
func (l *Sharded) TryLock() bool { return l.gate.hooks.GotIf(l.tryLock(), hooks.Exclusive) }

func (l *Sharded) tryLock() bool {
	// Looking first keeps a try that must fail from turning readers away.
	if l.tally().readers() > 0 || !l.gate.latch.TryLock() {
		return false
	}
	t := l.tally()
	if t.readers() > 0 {
		l.gate.latch.GiveUp()
		return false
	}
	l.beginWrite(t)
	l.gate.latch.EnteredAsWriter()
	return true
}

// LockContext acquires l exclusively, or returns ctx's error without it. A
// context that is done already never gets the lock.
func (l *Sharded) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.gate.hooks.WantUntil(ctx, hooks.Exclusive)
	if !l.gate.hooks.GotIf(l.lock(ctx, l.gate.latch.LockFast()), hooks.Exclusive) {
		return ctx.Err()
	}
	l.gate.latch.EnteredAsWriter()
	return nil
}

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (l *Sharded) Unlock() { raw.Inline(func() { l.gate.Unlock() }) }

// RLock acquires l shared.
func (l *Sharded) RLock() {
	if hooks.On {
		l.gate.hooks.Want(hooks.Shared)
	}
	raw.Inline(func() {
		if set := l.loadShards(); set != nil {
			// This is enterShard, written out. With calls here and in RUnlock, reading was a tenth slower.
			mine := route.Mine()
			entered := &set.at(mine).entered
			if entered.increment() {
				mine.Change()
			}
			if !l.mayStay(set) {
				l.rlockShard(entered)
			}
		} else if readers := l.central.add(1); readers != 1 || l.hasWriter() {
			l.rlockCentral(readers)
		}
		l.hasEntered()
	})
	if hooks.On {
		l.gate.hooks.Got(hooks.Shared)
	}
}

// TryRLock acquires l shared if no writer holds it or is next, and reports whether it did.
func (l *Sharded) TryRLock() bool {
	if !l.gate.hooks.GotIf(l.tryEnter(), hooks.Shared) {
		return false
	}
	l.hasEntered()
	return true
}

// RLockContext acquires l shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (l *Sharded) RLockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.gate.hooks.WantUntil(ctx, hooks.Shared)
	if !l.gate.hooks.GotIf(l.enter() || l.enterLater(ctx), hooks.Shared) {
		return ctx.Err()
	}
	l.hasEntered()
	return nil
}

// RUnlock releases one shared hold, from any goroutine. It panics if there is none. While there are shards
// it can tell that only under the race detector and the lockdebug tag. Otherwise the next writer panics,
// unless a reader's hold makes up for the surplus.
func (l *Sharded) RUnlock() {
	if hooks.On {
		l.gate.hooks.Release(hooks.Shared)
	}
	raw.Inline(func() {
		l.holds.leave()
		l.gate.latch.LeavingAsReader()
		if set := l.loadShards(); set != nil {
			mine := route.Mine()
			if set.at(mine).left.increment() {
				mine.Change()
			}
		} else if int32(l.central.add(minusOne)) < 0 {
			l.undoSurplus()
		}
		if l.writerSleeps() {
			l.wakeWriter()
		}
	})
}

// RLocker returns a sync.Locker whose Lock and Unlock are l's RLock and RUnlock.
func (l *Sharded) RLocker() sync.Locker { return (*shardedReader)(l) }

type shardedReader Sharded

func (r *shardedReader) Lock()   { (*Sharded)(r).RLock() }
func (r *shardedReader) Unlock() { (*Sharded)(r).RUnlock() }
