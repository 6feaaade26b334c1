package queue

import (
	"context"
	"reflect"
	"sync"

	"github.com/spinwright/spinwright/internal/wait/park"
)

// This is the waiting side of the protocol in end.go.

type sleeperState[T any] struct {
	item    T // that a sender has to give, or that a receiver was given
	call    *call
	outcome outcome
}

// An outcome is how a wait ended.
type outcome uint8

const (
	waiting outcome = iota
	ready           // the caller has its end locked, and a unit
	served          // the other end has moved the caller's item
	closed          // the queue is, and for a receiver it is drained too
	cancelled
)

func (o outcome) err(ctx context.Context) error {
	switch o {
	case closed:
		return ErrClosed
	case cancelled:
		return ctx.Err()
	}
	return nil
}

// pools has one for each type of item.
var pools sync.Map

func poolFor[T any]() *park.Pool[sleeperState[T]] {
	key := reflect.TypeFor[T]()
	pool, ok := pools.Load(key)
	if !ok {
		pool, _ = pools.LoadOrStore(key, new(park.Pool[sleeperState[T]]))
	}
	return pool.(*park.Pool[sleeperState[T]])
}

// wait is for a call that has locked e, and found it not ready. A sender passes its item, and a receiver
// that is served gets one. Unless the outcome is ready, e ends up unlocked.
//
//go:norace
func (q *Bounded[T]) wait(ctx context.Context, c *call, e *end[T], item T) (T, outcome) {
	q.lockOther(e)
	switch {
	case e.ready():
		e.other.unlock()
		return item, ready
	case e.closed:
		q.unlockBoth()
		return item, closed
	}
	w := q.pool.GetDurable(q.bubbled)
	w.Data = sleeperState[T]{item, c, waiting}
	e.other.sleepers.PushBack(w)
	q.unlockBoth()

	if !w.Sleep(c.done(ctx)) && !e.other.withdraw(w) {
		w.Sleep(nil) // for the wake-up that is on its way
	}
	item, how := w.Data.item, w.Data.outcome
	w.Data = sleeperState[T]{}
	q.pool.Put(w)
	return item, how
}

// lockOther keeps invariant 4, and so may unlock e for a while.
func (q *Bounded[T]) lockOther(e *end[T]) {
	if e == &q.send {
		if q.receive.latch.LockFast() {
			return
		}
		q.send.unlock()
		q.receive.lock()
	}
	q.send.lock()
}

func (q *Bounded[T]) unlockBoth() {
	q.send.unlock()
	q.receive.unlock()
}

// waitForItem is wait for a receiver.
func (q *Bounded[T]) waitForItem(ctx context.Context, c *call) (item T, how outcome) {
	item, how = q.wait(ctx, c, &q.receive, item)
	if how == closed {
		q.edges.foundClosed(c)
	}
	return item, how
}

// refuse is wait for a call that will not. It returns ErrClosed if e is closed, or else the given error.
//
//go:norace
func (q *Bounded[T]) refuse(c *call, e *end[T], err error) error {
	isClosed := e.closed
	e.unlock()
	if !isClosed {
		return err
	}
	if e == &q.receive {
		q.edges.foundClosed(c)
	}
	return ErrClosed
}

// withdraw takes a cancelled call out of e's queue, unless it has been served or refused.
//
//go:norace
func (e *end[T]) withdraw(w *park.Waiter[sleeperState[T]]) bool {
	e.lock()
	defer e.unlock()
	if w.Data.outcome != waiting {
		return false
	}
	e.removeSleeper(w, cancelled)
	return true
}

// shut closes both ends, and refuses their sleepers. By invariant 2, no receiver among those leaves an item behind.
//
//go:norace
func (q *Bounded[T]) shut(c *call) {
	var woken park.Queue[sleeperState[T]]
	q.receive.lock()
	q.send.lock()
	if !q.send.closed {
		q.edges.closedBy(c)
	}
	q.send.known = 0
	for _, e := range [...]*end[T]{&q.send, &q.receive} {
		e.closed = true
		for w := e.sleepers.Front(); w != nil; w = e.sleepers.Front() {
			e.removeSleeper(w, closed)
			woken.PushBack(w)
		}
	}
	q.unlockBoth()
	woken.WakeAll()
}
