package queue

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/tas"
)

// The protocol of a Bounded.
//
// The two ends are alike. Each has a lock, and counts the items that it has moved. An end uses
// up units, which the other end makes: free slots for senders, and items for receivers. A call:
//
//  1. locks its end, and makes sure of a unit;
//  2. writes or empties the next slot;
//  3. raises the end's count, which gives the slot to the other end;
//  4. unlocks, and wakes sleepers of the other end if there are units for them.
//
// An end reads the other's count only when it has used up the units that it knew of. So while both
// are busy they share nothing but the slots. A call that has no unit waits with no lock held, and only
// Close holds both. One that is preempted in mid-move holds up only its own end, whose calls then sleep.
//
// A call that finds no unit sleeps in a line that the other end's lock guards. Once woken, it
// competes with the calls that are running. If it loses, it reserves a unit and sleeps at the front.
//
// The invariants:
//
//  1. A count rises only under its end's lock, and release then looks at the line. A sleeper joins
//     the line under that lock, and release looks then too. So no wake-up is lost.
//  2. After a release the line is empty, or as many are awake as there are units or CPUs.
//     Each that is awake ends in another release, which passes on what it has not used.
//  3. Only a call that has reserved a unit may leave fewer units than reservations. It is woken only when
//     the units outnumber those awake, so it finds one. So nobody loses twice.
//  4. Whoever takes a sleeper out of the line wakes it, exactly once.
type end struct {
	fixed

	_ raw.Pad

	lock     tas.Lock // guards all down to the next padding
	next     int      // slot
	known    int      // units that are there, and not reserved
	reserved int
	closed   bool
	patience spin.Patience

	line  park.Queue[sleeperState] // calls of the other end
	awake int                      // that were woken from the line, and have not finished

	_ raw.Pad

	moved uint32 // wraps round

	_ raw.Pad
}

// fixed is the part of an end that never changes.
type fixed struct {
	other    *end
	capacity int
	sends    bool
	ring     []byte // the slots
	slotSize int
}

// units needs either end's lock, which holds one of the two counts still.
func (e *end) units() int {
	ahead := int(int32(atomic.LoadUint32(&e.other.moved) - atomic.LoadUint32(&e.moved)))
	if e.sends {
		return e.capacity + ahead
	}
	return ahead
}

func (e *end) checkMade() {
	if e.other == nil {
		panic("queue: a Bounded must come from NewBounded")
	}
}

// The rest is called with e locked.

// ready reports whether the caller may move an item.
func (e *end) ready() bool { return e.known > 0 || e.refill() }

// readyFor is ready for a caller that would like to move n.
func (e *end) readyFor(n int) bool { return e.known >= n || e.lookAhead() }

func (e *end) refill() bool {
	if !e.lookAhead() {
		return false
	}
	e.prefetch()
	return true
}

// lookAhead is look, but if the units are few and more are coming, it waits a moment for those.
func (e *end) lookAhead() bool {
	if !e.look() {
		return false
	}
	e.patience.Lead(e.known, e.capacity, func() int {
		e.look()
		return e.known
	})
	return true
}

// look learns of new units, and reports whether there are any.
func (e *end) look() bool {
	if e.other == nil {
		e.lock.Unlock()
		e.checkMade()
	}
	switch {
	case !e.closed:
		e.known = max(0, e.units()-e.reserved)
	case e.sends:
		e.known = 0
	default: // no more will come, so a reservation could not be kept
		e.known = e.units()
	}
	return e.known > 0
}

// refuse unlocks e, and returns ErrClosed if it is closed, or else the given error.
func (e *end) refuse(err error) error {
	if e.closed {
		err = ErrClosed
	}
	e.lock.Unlock()
	return err
}

// advance is steps 3 and 4, for n items.
func (e *end) advance(n int) {
	e.known -= n
	next := e.next + n
	if next >= e.capacity {
		next -= e.capacity
	}
	e.next = next
	raw.Put32(&e.moved, atomic.LoadUint32(&e.moved)+uint32(n))
	// In these cases release would wake nobody, and with many goroutines it takes a tenth of an item's time.
	if e.line.Len() == 0 || e.awake >= spin.CPUs() {
		e.lock.Unlock()
	} else {
		e.release()
	}
}

// release unlocks e, and keeps invariant 2. More sleepers than CPUs would only wait for one, and
// then mostly find that the first had used up the units.
func (e *end) release() {
	var woken park.Queue[sleeperState]
	for e.line.Len() > 0 && e.awake < spin.CPUs() && (e.closed || e.awake < e.other.units()) {
		w := e.line.Front()
		e.line.Remove(w)
		w.Data.inLine = false
		woken.PushBack(w)
		e.awake++
	}
	e.lock.Unlock()
	woken.WakeAll()
}
