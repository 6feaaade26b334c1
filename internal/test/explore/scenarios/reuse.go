//go:build explore

package main

import (
	"context"
	"sync"
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

// Wherever sync lets the last user zero a lock or use it again, so must ours. Those who
// had it before may still be inside their Unlock or RUnlock.
func reuseScenarios() []scenario {
	return []scenario{
		{"reuse/tas", 60, lastUser[tas.Lock]},
		{"reuse/lwlock", 40, lastUser[lwlock.RWMutex]},
		{"reuse/sharded", 40, lastUser[lwlock.Sharded]},
		{"reuse/lwlock-readers", 60, afterReaders[lwlock.RWMutex]},
		{"reuse/sharded-readers", 60, afterReaders[lwlock.Sharded]},
		{"reuse/queue-lent-again", 100, queueLentAgain},
	}
}

// zero resets a lock, and fails the run if any other thread that has begun ever writes to it.
func zero[L any](l *L) {
	explore.Step()
	*l = *new(L)
	explore.Retire(unsafe.Pointer(l), unsafe.Sizeof(*l))
}

// lastUser counts references under the object's own lock. A waiter that is cancelled has none.
func lastUser[L comparable, P interface {
	*L
	sync.Locker
	LockContext(context.Context) error
}]() {
	anyMachine()
	l, g := P(new(L)), new(guarded)
	references, cancelling := 3, explore.OneOf(false, true)
	leave := func() {
		references--
		last := references == 0
		l.Unlock()
		if last {
			zero((*L)(l))
			locked(l, g)
		}
	}
	l.Lock()
	if cancelling {
		references = 2
		ctx := doomed()
		explore.Go(func() {
			if l.LockContext(ctx) != nil {
				l.Lock()
			}
			leave()
		})
	} else {
		explore.Go(func() { l.Lock(); leave() })
		explore.Go(func() { l.Lock(); leave() })
	}
	maybeSettle()
	leave()
	explore.Join()
	checkZero((*L)(l))
}

// afterReaders has a writer wait for the last readers, and then zero the lock, or go on to use it afresh.
func afterReaders[L comparable, P interface {
	*L
	sync.Locker
	RLock()
	RUnlock()
}]() {
	anyMachine()
	l, g := P(new(L)), new(guarded)
	for range 2 {
		l.RLock()
		explore.Go(l.RUnlock)
	}
	locked(l, g)
	if explore.OneOf(false, true) {
		zero((*L)(l))
	} else {
		explore.Step()
		*l = *new(L)
		l.RLock()
		g.beginRead()
		explore.Go(func() { locked(l, g) })
		maybeSettle()
		g.endRead()
		l.RUnlock()
	}
	explore.Join()
	checkZero((*L)(l))
}

// queueLentAgain has a late reader hold a pointer to a queue that is another lock's by then.
func queueLentAgain() {
	first, second := new(sharded), new(sharded)
	first.l.RLock()
	second.l.RLock()
	explore.Go(func() {
		ctx, cancel := cancellable()
		explore.Go(cancel)
		first.writeIf(first.l.LockContext(ctx) == nil)
		second.write()
	})
	maybeSettle()
	first.l.RUnlock()
	maybeSettle()
	second.l.RUnlock()
	explore.Join()
	checkZero(&first.l)
	checkZero(&second.l)
}
