package queue

import (
	"context"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// This is the waiting side of the protocol in end.go.

type sleeperState struct {
	inLine   bool // guarded as the line is
	woken    bool // it is counted as awake
	reserved bool // it has reserved a unit
}

type sleeper = park.Waiter[sleeperState]

var sleepers park.Pool[sleeperState]

// wait is for a call that has locked e, and found it not ready. Unless it fails, it calls
// move with e locked and ready. Either way, e ends up unlocked.
func (e *end) wait(ctx context.Context, move func()) error {
	if !e.closed && e.spin() {
		move()
		return nil
	}
	if e.closed {
		return e.refuse(nil)
	}
	e.lock.Unlock()

	w := sleepers.Get()
	w.Data = sleeperState{}
	err := e.sleep(ctx, w, move)
	if w.Data.woken {
		e.other.lock.Lock()
		e.other.awake--
		e.other.release()
	}
	sleepers.Put(w)
	return err
}

// spin waits briefly for the other end, if that has paid lately, and reports whether e is ready.
// e is unlocked meanwhile.
func (e *end) spin() bool {
	theirs := &e.other.moved
	seen := atomic.LoadUint32(theirs)
	if e.look() {
		return true
	}
	plan, worthIt := e.patience.Begin()
	if !worthIt {
		return false
	}
	expected := e.expectedItem()
	e.lock.Unlock()
	plan.Wait(func() bool {
		if expected != nil {
			raw.Touch(expected) // so that the item and the count travel together
		}
		return atomic.LoadUint32(theirs) != seen
	})
	e.lock.Lock()
	e.patience.End(plan)
	return e.look()
}

// sleep is the rest of wait, which begins with e unlocked.
func (e *end) sleep(ctx context.Context, w *sleeper, move func()) error {
	for {
		e.other.join(w)
		if w.Sleep(ctx.Done(), 0) == park.Cancelled {
			if e.other.withdraw(w) {
				e.lock.Lock()
				e.unreserve(w)
				e.lock.Unlock()
				return ctx.Err()
			}
			w.Sleep(nil, 0) // for the wake-up that is on its way
		}
		w.Data.woken = true

		e.lock.Lock()
		if e.compete(w) {
			move()
			return nil
		}
		if e.closed {
			return e.refuse(nil)
		}
		w.Data.reserved = true
		e.reserved++
		e.lock.Unlock()
	}
}

// compete is ready, for a call that has been woken.
func (e *end) compete(w *sleeper) bool {
	hadReserved := w.Data.reserved
	e.unreserve(w)
	if !e.look() && hadReserved && !e.closed {
		e.known = min(1, e.units()) // invariant 3
	}
	return e.known > 0
}

func (e *end) unreserve(w *sleeper) {
	if w.Data.reserved {
		w.Data.reserved = false
		e.reserved--
	}
}

// join puts a call of the other end in e's line. It may be woken at once.
func (e *end) join(w *sleeper) {
	e.lock.Lock()
	w.Data.inLine = true
	if w.Data.woken {
		w.Data.woken = false
		e.awake--
		e.line.PushFront(w)
	} else {
		e.line.PushBack(w)
	}
	e.release()
}

// withdraw takes a cancelled call out of e's line, unless a release has.
func (e *end) withdraw(w *sleeper) bool {
	e.lock.Lock()
	defer e.lock.Unlock()
	if w.Data.inLine {
		e.line.Remove(w)
	}
	return w.Data.inLine
}
