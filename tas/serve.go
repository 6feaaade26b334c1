package tas

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/textbook"
)

// This is the holder's side of the protocol in queue.go.

// unlockQueued is Unlock for a lock that has a queue.
func (l *Lock) unlockQueued() {
	q := l.queue.Load()
	if q == nil || atomic.LoadUint32(&l.state) != held {
		panic(textbook.Unlocked)
	}
	if n := atomic.LoadUint32(&l.countdown); n > 1 && !q.alert.Load() {
		raw.Put32(&l.countdown, n-1)
		atomic.StoreUint32(&l.state, 0)
	} else if released := l.serve(q); !released {
		return
	}
	if q.alert.Load() { // invariant 3
		l.serveIfFree()
	}
}

// serveIfFree makes sure that an Unlock is yet to come, if l has a queue. Without one
// it leaves l alone: the caller may be late, and l in use for something else by now.
//
//go:noinline
func (l *Lock) serveIfFree() {
	q := l.queue.Load()
	if q == nil {
		return
	}
	q.Lock()
	acquired := l.queue.Load() == q && l.TryLock()
	q.Unlock()
	if acquired {
		l.Unlock()
	}
}

// serve ends the caller's hold. It reports whether it released l while q was its queue.
func (l *Lock) serve(q *queue) (released bool) {
	q.Lock()
	if q.alert.Load() {
		q.alert.Store(false)
		q.hints.Stalled.Store(false)
	}
	first := q.sleepers.Front()
	if first == nil { // the last was cancelled
		l.giveBack(q)
		l.unlockUnseen()
		return false
	}
	q.backstop.stop()
	look := q.turn.Look()
	raw.Put32(&l.countdown, 1+look.Skips)
	handOver := look.Turns > 0

	var wake bool
	if handOver {
		q.hints.Arriving.Store(1)
		wake = first.Data.role.Swap(granted) == asleep
	} else {
		wake = first.Data.role.Load() == asleep && first.Data.role.CompareAndSwap(asleep, competing)
		atomic.StoreUint32(&l.state, 0)
	}
	if wake {
		q.hints.SetWaker()
	}
	first.Next().Charge(look.Since)
	q.Unlock()
	if wake {
		first.Wake() // if it has left since, whoever has its Waiter now looks, and sleeps again
	}
	return !handOver
}
