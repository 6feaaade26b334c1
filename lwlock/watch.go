package lwlock

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// LockOrWait acquires l exclusively if it is free, and returns true. Otherwise it
// waits until those who hold l have released it, and returns false without it.
// While it waits for readers it keeps new ones out, as Lock does.
//
// It is for group commit: whoever held the lock may have done the caller's work,
// so the caller looks before it tries again.
func (l *Lock) LockOrWait() (acquired bool) {
	l.debug.Want(lockdebug.Exclusive)
	acquired = l.tryLock()
	if !acquired {
		l.awaitRelease()
	}
	return l.debug.GotIf(acquired, lockdebug.Exclusive)
}

func (l *Lock) awaitRelease() {
	c := l.newCall(stuck.Never, spin.Me())
	defer c.end(spin.Me(), false)
	c.spun = true
	noWriter := func() bool { return atomic.LoadUint32(&l.state)&blocked == 0 }
	for {
		if l.tryClaim() { // any holders are readers
			l.drain(&c, l.tryEnter)
			l.release(exclusive, 0)
			break
		}
		q, w := l.prepare(&c, spin.Declined)
		q.freeWaiters.PushBack(w)
		if !l.tryAgain(q, &q.freeWaiters, w, noWriter) && l.block(&c, &q.freeWaiters) == released {
			break
		}
	}
	race.Acquire(l.afterWriter())
	race.Acquire(l.afterReader())
}

// WaitForVar waits until no writer holds l, or v differs from old. It returns
// v's value, and whether the writer that held l, if any, has released it. Shared
// holds do not count. The holder must change v with [Lock.UpdateVar] or
// [Lock.UnlockClearVar].
func (l *Lock) WaitForVar(v *atomics.Uint64, old uint64) (now uint64, free bool) {
	changed := func() bool {
		// The lock is read first: a release comes after its value.
		free = atomic.LoadUint32(&l.state)&exclusive == 0
		now = v.Load()
		return free || now != old
	}
	if changed() {
		return now, free
	}
	c := l.newCall(stuck.Never, spin.Me())
	defer c.end(spin.Me(), false)
	c.spun = true
	if c.spinner.Await(func() spin.Sight { return l.sight(changed()) }) == spin.Acquired {
		return now, free
	}
	for {
		q, w := l.prepare(&c, spin.Declined)
		q.varWaiters.PushBack(w)
		if l.tryAgain(q, &q.varWaiters, w, changed) {
			return now, free
		}
		if l.block(&c, &q.varWaiters) == released {
			return v.Load(), true
		}
		if changed() {
			return now, free
		}
	}
}

// UpdateVar sets v and wakes those in [Lock.WaitForVar]. The caller holds l exclusively.
func (l *Lock) UpdateVar(v *atomics.Uint64, val uint64) {
	// The exchange is also the barrier before the flag is read. Its partner is a
	// waiter's setting of the flag, which comes before its second look at v.
	v.Swap(val)
	if atomic.LoadUint32(&l.state)&wakeWatchers != 0 {
		l.wakeVarWaiters()
	}
}

// UnlockClearVar sets v and releases the exclusive hold. Whoever sees the release sees the value.
func (l *Lock) UnlockClearVar(v *atomics.Uint64, val uint64) {
	v.StoreRelease(val)
	l.Unlock()
}
