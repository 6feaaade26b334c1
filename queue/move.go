package queue

import (
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// These are steps 2 and 3 of the protocol in end.go. Each is called with its end locked and ready, and unlocks it.

//go:norace
func (q *Bounded[T]) put(c *call, item T) {
	e := &q.send
	if e.sleepers.Len() > 0 {
		w := q.handOff(c, item)
		e.unlock()
		w.Wake()
		return
	}
	q.slots[e.next] = item
	q.edges.sent(c, 1)
	e.advance(1)
	e.unlock()
}

//go:norace
func (q *Bounded[T]) putSome(c *call, items []T) (n int) {
	e := &q.send
	var woken park.Queue[sleeperState[T]]
	for ; n < len(items) && e.sleepers.Len() > 0; n++ {
		woken.PushBack(q.handOff(c, items[n]))
	}
	first, second := q.span(e, len(items)-n)
	stored := move(first, items[n:])
	stored += move(second, items[n+stored:])
	q.edges.sent(c, stored)
	e.advance(stored)
	e.unlock()
	woken.WakeAll()
	return n + stored
}

// handOff gives an item to the first receiver that sleeps, and returns that.
//
//go:norace
func (q *Bounded[T]) handOff(c *call, item T) *park.Waiter[sleeperState[T]] {
	w := q.send.sleepers.Front()
	q.send.removeSleeper(w, served)
	w.Data.item = item
	q.edges.sent(c, 1)
	q.edges.received(w.Data.call, 1)
	return w
}

//go:norace
func (q *Bounded[T]) take(c *call) T {
	e := &q.receive
	item := q.slots[e.next]
	if q.hasPointers {
		var zero T
		q.slots[e.next] = zero
	}
	q.edges.received(c, 1)
	if e.sleepers.Len() > 0 {
		q.refill(1)
		return item
	}
	e.advance(1)
	e.unlock()
	return item
}

//go:norace
func (q *Bounded[T]) takeSome(c *call, buf []T) int {
	e := &q.receive
	first, second := q.span(e, len(buf))
	n := move(buf, first)
	n += move(buf[n:], second)
	if q.hasPointers {
		forget(first)
		forget(second)
	}
	q.edges.received(c, n)
	if e.sleepers.Len() > 0 {
		q.refill(n)
		return n
	}
	e.advance(n)
	e.unlock()
	return n
}

// refill is step 3 for a receiver that has emptied n slots while senders sleep.
//
//go:norace
func (q *Bounded[T]) refill(n int) {
	var woken park.Queue[sleeperState[T]]
	q.send.lock() // or a running sender could take the slots
	q.receive.advance(n)
	q.send.known = n
	for q.send.known > 0 && q.receive.sleepers.Len() > 0 {
		w := q.receive.sleepers.Front()
		q.receive.removeSleeper(w, served)
		woken.PushBack(w)
		q.slots[q.send.next] = w.Data.item
		q.edges.sent(w.Data.call, 1)
		q.send.advance(1)
	}
	q.unlockBoth()
	woken.WakeAll()
}

// span returns at most n slots that an end may use, before the ring wraps round and after.
//
//go:norace
func (q *Bounded[T]) span(e *end[T], n int) (first, second []T) {
	n = min(n, e.known)
	first = q.slots[e.next:]
	if n <= len(first) {
		return first[:n], nil
	}
	return first, q.slots[:n-len(first)]
}

// move is copy, which the race detector would see even from here.
//
//go:norace
func move[T any](to, from []T) int {
	if !race.Enabled {
		return copy(to, from)
	}
	n := min(len(to), len(from))
	for i := range n {
		to[i] = from[i]
	}
	return n
}

// forget is clear, likewise.
//
//go:norace
func forget[T any](slots []T) {
	if !race.Enabled {
		clear(slots)
		return
	}
	var zero T
	for i := range slots {
		slots[i] = zero
	}
}
