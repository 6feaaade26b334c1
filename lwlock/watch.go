package lwlock

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// LockOrWait acquires l exclusively if it is free, and returns true. Otherwise it
// waits until those who hold l have released it, and returns false without it.
// While it waits for readers it keeps new ones out, as Lock does.
//
// It is for group commit: whoever held the lock may have done the caller's work,
// so the caller looks before it tries again.
func (l *Lock) LockOrWait() (acquired bool) {
	if l.TryLock() {
		return true
	}
	t := l.startTimer()
	defer t.stop(false)
	unblocked := func() bool { return atomic.LoadUint32(&l.state)&blocked == 0 }
	for {
		if l.tryClaim() {
			l.drain(nil, &t)
			l.release(exclusive, 0)
			break
		}
		var looked bool
		o := l.wait(asFreeWaiter, func() bool { looked = unblocked(); return looked }, nil, &t)
		if o == succeeded && !looked {
			break
		}
	}
	race.Acquire(l.afterWriter())
	race.Acquire(l.afterReader())
	return false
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
	if l.spin(changed, spin.Eager) {
		return now, free
	}
	t := l.startTimer()
	defer t.stop(false)
	for {
		if o := l.wait(asVarWaiter, changed, nil, &t); o == succeeded && !free && now == old {
			return v.Load(), true // woken by the release
		} else if o == succeeded || changed() {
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
		l.wakeAll(asVarWaiter)
	}
}

// UnlockClearVar sets v and releases the exclusive hold. Whoever sees the release sees the value.
func (l *Lock) UnlockClearVar(v *atomics.Uint64, val uint64) {
	v.StoreRelease(val)
	l.Unlock()
}
