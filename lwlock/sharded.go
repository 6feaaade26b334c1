package lwlock

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Sharded is a drop-in for a sync.RWMutex round data that is nearly always read. Once
// readers contend, each writes only to a cache line of its own, so reading scales with the
// CPUs. The zero value is unlocked. It must not be copied after first use.
//
// It is four words until then. The shards take 256 bytes for each CPU, and a writer has to
// read them all, so they are given up while writes are frequent. sync.RWMutex or [RWMutex] is
// the better choice where writes always are, and where readers seldom meet.
//
// Waiting is as for [Lock]: nobody starves, and a goroutine must not take a read lock
// that it holds already.
type Sharded struct {
	gate     Lock // shards.go has the protocol
	central  count
	overlaps count // of readers in the central count, since the last write
	shards   atomic.Pointer[shardSet]
}

// Lock acquires l exclusively.
func (l *Sharded) Lock() {
	if lockdebug.On {
		l.gate.debug.Want(lockdebug.Exclusive)
	}
	raw.Inline(func() {
		hasGate := atomic.CompareAndSwapUint32(&l.gate.state, 0, exclusive)
		if !hasGate || !l.isQuiet() {
			l.lockSlow(hasGate)
		}
		race.Acquire(l.gate.afterReader())
	})
	if lockdebug.On {
		l.gate.debug.Got(lockdebug.Exclusive)
	}
}

// TryLock acquires l exclusively if it is free, and reports whether it did.
func (l *Sharded) TryLock() bool { return l.gate.debug.GotIf(l.tryLock(), lockdebug.Exclusive) }

func (l *Sharded) tryLock() bool {
	// Looking first keeps a try that must fail from turning readers away.
	if l.tally().readers() > 0 || !l.gate.tryLock() {
		return false
	}
	t := l.tally()
	if t.readers() > 0 {
		l.gate.giveUp()
		return false
	}
	l.beginWrite(t)
	race.Acquire(l.gate.afterReader())
	return true
}

// LockContext acquires l exclusively, or returns ctx's error without it. A
// context that is done already never gets the lock.
func (l *Sharded) LockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.gate.debug.Want(lockdebug.Exclusive)
	if !l.gate.debug.GotIf(l.lock(ctx, l.gate.tryLock()), lockdebug.Exclusive) {
		return ctx.Err()
	}
	race.Acquire(l.gate.afterReader())
	return nil
}

// Unlock releases the exclusive hold, from any goroutine. It panics if there is none.
func (l *Sharded) Unlock() { raw.Inline(func() { l.gate.Unlock() }) }

// RLock acquires l shared.
func (l *Sharded) RLock() {
	if lockdebug.On {
		l.gate.debug.Want(lockdebug.Shared)
	}
	raw.Inline(func() {
		if set := l.shards.Load(); set != nil {
			// This is enterShard, written out. With calls here and in RUnlock, reading was a tenth slower.
			mine := route.Mine()
			entered := &set.shards[mine.Among(len(set.shards))].entered
			if entered.increment() {
				mine.Change()
			}
			if !l.mayStay(set) {
				l.rlockShard(entered)
			}
		} else if readers := l.central.add(1); readers != 1 || l.hasWriter() {
			l.rlockCentral(readers)
		}
		race.Acquire(l.gate.afterWriter())
	})
	if lockdebug.On {
		l.gate.debug.Got(lockdebug.Shared)
	}
}

// TryRLock acquires l shared if no writer holds it or is next, and reports whether it did.
func (l *Sharded) TryRLock() bool {
	if !l.gate.debug.GotIf(l.tryEnter(), lockdebug.Shared) {
		return false
	}
	race.Acquire(l.gate.afterWriter())
	return true
}

// RLockContext acquires l shared, or returns ctx's error without it. A context
// that is done already never gets the lock.
func (l *Sharded) RLockContext(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l.gate.debug.Want(lockdebug.Shared)
	if !l.gate.debug.GotIf(l.enter() || l.enterLater(ctx), lockdebug.Shared) {
		return ctx.Err()
	}
	race.Acquire(l.gate.afterWriter())
	return nil
}

// RUnlock releases one shared hold, from any goroutine. It cannot tell if there
// is none: then the next writer panics.
func (l *Sharded) RUnlock() {
	if lockdebug.On {
		l.gate.debug.Release(lockdebug.Shared)
	}
	raw.Inline(func() {
		race.Release(l.gate.afterReader())
		if set := l.shards.Load(); set != nil {
			mine := route.Mine()
			if set.shards[mine.Among(len(set.shards))].left.increment() {
				mine.Change()
			}
		} else {
			l.central.add(minusOne)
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
