package queue

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// The protocol of a Bounded.
//
// The two ends are alike. Each has a lock, and counts the items that it has moved. An end uses
// up units, which the other end makes: free slots for senders, and items for receivers. A call:
//
//  1. locks its end, and makes sure of a unit;
//  2. writes or empties the next slot;
//  3. raises the end's count, which gives the slot to the other end, and unlocks.
//
// An end reads the other's count only when it has used up the units that it knew of. So while both
// are busy they share nothing but the slots. One that is preempted in mid-move holds up only its own end.
//
// A call that finds no unit sleeps at the other end. As on a channel, the call that would make its unit
// finishes its work for it, and wakes it: a sender hands its item to the first receiver that sleeps, and
// a receiver fills the slot that it has emptied with the first sleeping sender's item.
//
// Nobody polls for the other end. That may well need the poller's own CPU, and each poll takes a cache line
// from it. On random loads, polling gained nothing on average and lost up to half.
//
// The invariants:
//
//  1. A call goes to sleep with both ends locked, and every call looks for sleepers with its own end locked.
//     So no wake-up is lost.
//  2. Receivers sleep only while the ring is empty, and senders only while it is full. So nobody overtakes a sleeper.
//  3. Whoever takes a sleeper out of its queue wakes it, exactly once.
//  4. Nobody waits for the receivers' lock while holding the senders'.
//
// All of this is hidden from the race detector, which gets the edges in edges.go. So whatever
// touches a shared field is marked go:norace.
type end[T any] struct {
	other    *end[T]
	capacity int
	headroom uint32 // the units that it has while the counts are equal

	_ raw.Pad

	latch    latch.Latch // guards all down to the next padding
	next     int         // slot
	known    int         // units that are there
	closed   bool
	sleepers park.Queue[sleeperState[T]] // calls of the other end

	_ raw.Pad

	moved uint32 // wraps round

	_ raw.Pad
}

var endKind = latch.Kind{Role: spin.QueueEnd}

func (e *end[T]) lock() { e.latch.Lock(&endKind) }

func (e *end[T]) unlock() { e.latch.Unlock(&endKind) }

// The rest is called with e locked.

// ready reports whether the caller may move an item.
//
//go:norace
func (e *end[T]) ready() bool { return e.known > 0 || e.look() }

// readyFor is ready for a caller that would like to move n.
//
//go:norace
func (e *end[T]) readyFor(n int) bool { return e.known >= n || e.look() }

// look learns of new units, and reports whether there are any.
//
//go:norace
func (e *end[T]) look() bool {
	if e.other == nil {
		e.unlock()
		panic(notMade)
	}
	if e.closed && e.headroom != 0 {
		return false
	}
	e.known = int(e.headroom + atomic.LoadUint32(&e.other.moved) - atomic.LoadUint32(&e.moved))
	return e.known > 0
}

// advance gives n slots to the other end.
//
//go:norace
func (e *end[T]) advance(n int) {
	e.known -= n
	next := e.next + n
	if next >= e.capacity {
		next -= e.capacity
	}
	e.next = next
	raw.Put32(&e.moved, atomic.LoadUint32(&e.moved)+uint32(n))
}

// removeSleeper takes one out, and tells it why.
//
//go:norace
func (e *end[T]) removeSleeper(w *park.Waiter[sleeperState[T]], why outcome) {
	w.Data.outcome = why
	e.sleepers.Remove(w)
}
