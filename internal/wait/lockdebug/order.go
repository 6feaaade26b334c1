//go:build lockdebug

package lockdebug

import (
	"math"
	"slices"
	"unsafe"
)

// A lock is a node of the graph.
type lock struct {
	address uintptr
	stamp   uint16

	firstUsed, lastUsed uint64 // as values of locksSeen

	holds          []*hold
	unknownReaders int // that hold it too

	later, earlier map[*lock]*edge
	takenAgain     bool // has been reported
	handedOver     bool // another goroutine has ended a hold, so one that locks it twice may be waiting for that
}

// An edge says that one lock was wanted while another was held. It keeps the first time that this was so.
type edge struct {
	from, to     *lock
	held, wanted acquisition
	disowned     bool // another goroutine ended the hold
}

func (e *edge) isDisowned() bool { return e.disowned }

var (
	locks     = map[uintptr]*lock{}
	edges     int
	locksSeen uint64

	// Storing a lock here, which never happens, keeps every lock off the stack, where its address could change.
	escape      *Tracker //nolint:unused // only the store matters
	neverEscape bool
)

func lockFor(t *Tracker) *lock {
	if neverEscape {
		escape = t
	}
	address := uintptr(unsafe.Pointer(t))
	l := locks[address]
	if l != nil && l.stamp == *t.stamp() {
		l.lastUsed = locksSeen
		return l
	}
	if l != nil {
		l.forget()
	}
	locksSeen++
	*t.stamp() = 1 + uint16(locksSeen%math.MaxUint16) // a copy of another lock brings that one's
	l = &lock{address: address, stamp: *t.stamp(), firstUsed: locksSeen, lastUsed: locksSeen}
	locks[address] = l
	return l
}

func (l *lock) forget() {
	l.disownHolds()
	l.removeEdges()
	delete(locks, l.address)
}

func (l *lock) removeEdges() {
	for _, e := range l.later {
		e.remove()
	}
	for _, e := range l.earlier {
		e.remove()
	}
}

func addEdge(held, wanted *hold) {
	from, to := held.lock, wanted.lock
	if from.later[to] != nil {
		return
	}
	e := &edge{from: from, to: to, held: held.acquisition, wanted: wanted.acquisition}
	if back := path(to, from); back != nil {
		suspect(held, cycle(append(back, e)))
	}
	if from.later == nil {
		from.later = map[*lock]*edge{}
	}
	if to.earlier == nil {
		to.earlier = map[*lock]*edge{}
	}
	from.later[to], to.earlier[from] = e, e
	edges++
	if len(held.added) == cap(held.added) { // a hold may outlast any number of locks
		held.added = slices.DeleteFunc(held.added, (*edge).isRemoved)
		held.added = slices.Grow(held.added, len(held.added))
	}
	held.added = append(held.added, e)
}

func (e *edge) isRemoved() bool { return e.from.later[e.to] != e }

func (e *edge) remove() {
	if !e.isRemoved() {
		delete(e.from.later, e.to)
		delete(e.to.earlier, e.from)
		edges--
	}
}

// path returns the fewest edges that lead from one lock to another, or nil.
func path(from, to *lock) []*edge {
	if len(from.later) == 0 || len(to.earlier) == 0 { // as for every new lock
		return nil
	}
	reachedBy := map[*lock]*edge{from: nil}
	for frontier := []*lock{from}; len(frontier) > 0 && reachedBy[to] == nil; frontier = frontier[1:] {
		for next, e := range frontier[0].later {
			if _, reached := reachedBy[next]; !reached {
				reachedBy[next] = e
				frontier = append(frontier, next)
			}
		}
	}
	var found []*edge
	for e := reachedBy[to]; e != nil; e = reachedBy[e.from] {
		found = append(found, e)
	}
	slices.Reverse(found)
	return found
}
