package lwlock

import (
	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/hooks"
)

// LockOrWait acquires l exclusively if it is free, and returns true. Otherwise it
// waits until those who hold l have released it, and returns false without it.
// While it waits for readers it keeps new ones out, as Lock does.
//
// It is for group commit: whoever held the lock may have done the caller's work,
// so the caller looks before it tries again.
func (l *Lock) LockOrWait() (acquired bool) {
	l.hooks.Want(hooks.Exclusive)
	acquired = l.latch.TryLock()
	if !acquired {
		l.latch.AwaitRelease()
	}
	return l.hooks.GotIf(acquired, hooks.Exclusive)
}

// WaitForVar waits until no writer holds l, or v differs from old. It returns
// v's value, and whether the writer that held l, if any, has released it. Shared
// holds do not count. The holder must change v with [Lock.UpdateVar] or
// [Lock.UnlockClearVar].
func (l *Lock) WaitForVar(v *atomics.Uint64, old uint64) (now uint64, free bool) {
	changed := func() bool {
		// The lock is read first: a release comes after its value.
		free = !l.latch.IsLocked()
		now = v.Load()
		return free || now != old
	}
	if !changed() && l.latch.AwaitChange(changed) {
		now, free = v.Load(), true
	}
	if race.Enabled {
		v.Load() // the loads that ended a wait were hidden
		if free {
			l.latch.EnteredAsReader()
		}
	}
	return now, free
}

// UpdateVar sets v and wakes those in [Lock.WaitForVar]. The caller holds l exclusively.
func (l *Lock) UpdateVar(v *atomics.Uint64, val uint64) {
	v.Swap(val) // which is the fence that Notify needs
	l.latch.Notify()
}

// UnlockClearVar sets v and releases the exclusive hold. Whoever sees the release sees the value.
func (l *Lock) UnlockClearVar(v *atomics.Uint64, val uint64) {
	v.StoreRelease(val)
	l.Unlock()
}
