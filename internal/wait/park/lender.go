package park

import (
	"sync"
	"sync/atomic"
)

// A Lender lends queues to locks for as long as those have sleepers, so that an idle
// lock is its zero value. A lock points to its queue, and nothing else does: the
// goroutineleak profile would miss a sleeper that a global table could reach.
//
// A pointer that was read from a lock may be stale, and the queue lent to another
// lock since. Only under the queue's mutex is it sure to stay.
type Lender[Q any, P interface {
	*Q
	sync.Locker
	Init()
}] struct{ pool sync.Pool }

// Lock returns the queue in slot, locked. It lends one if there is none.
func (l *Lender[Q, P]) Lock(slot *atomic.Pointer[Q]) *Q {
	for {
		q := slot.Load()
		if q == nil {
			q = l.spare()
			if !slot.CompareAndSwap(nil, q) {
				l.pool.Put(q)
				continue
			}
		}
		P(q).Lock()
		if slot.Load() == q {
			return q
		}
		P(q).Unlock()
	}
}

func (l *Lender[Q, P]) spare() *Q {
	q, ok := l.pool.Get().(*Q)
	if !ok {
		q = new(Q)
		P(q).Init()
	}
	return q
}

// TakeBack empties slot, and unlocks its queue q, which must be idle.
func (l *Lender[Q, P]) TakeBack(slot *atomic.Pointer[Q], q *Q) {
	slot.Store(nil)
	P(q).Unlock()
	l.pool.Put(q)
}
