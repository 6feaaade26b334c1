//go:build lockdebug

package lockdebug

import (
	"math"
	"slices"
	"unsafe"

	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// A lock is a node of the graph.
type lock struct {
	address uintptr
	stamp   uint16

	serial, lastUsed uint64 // the values of locksSeen at its first use and its last

	holds          []*hold
	unknownReaders int // that hold it too

	takenAgain bool // has been reported
	handedOver bool // another goroutine has ended a hold, so one that locks it twice may be waiting for that
}

// An edge says that one lock was wanted while another was held. The locks are serial numbers.
type edge = deadlock.Edge[uint64, nesting]

// A nesting is the first time that this was so.
type nesting struct {
	from, to     *lock
	held, wanted acquisition
	disowned     bool // another goroutine ended the hold
}

var (
	locks     = map[uintptr]*lock{}
	order     deadlock.Order[uint64, nesting]
	step      deadlock.Step[uint64] // the latest, whose Holds are used again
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
		l.abandonHolds()
		l.forget()
	}
	locksSeen++
	*t.stamp() = 1 + uint16(locksSeen%math.MaxUint16) // a copy of another lock brings that one's
	l = &lock{address: address, stamp: *t.stamp(), serial: locksSeen, lastUsed: locksSeen}
	locks[address] = l
	return l
}

func (l *lock) forget() {
	l.disownHolds()
	order.Forget(l.serial)
	delete(locks, l.address)
}

func (h *hold) use() deadlock.Use[uint64] {
	return deadlock.Use[uint64]{Lock: h.lock.serial, Shared: h.mode == Shared}
}

// examine raises the suspicions that follow from wanting a lock, with the holds that g has.
func (g *goroutine) examine(wanted *hold) {
	if held := g.holdOf(wanted.lock); held != nil {
		suspect(held, takenAgain(held, wanted))
		return
	}
	if len(g.holds) == 0 {
		return
	}
	if Logging() {
		logNesting(g.holds, wanted)
	}
	step.Wanted, step.Holds = wanted.use(), step.Holds[:0]
	for _, h := range g.holds[:min(len(g.holds), deadlock.MostHolds+1)] { // one more shows that there are more
		step.Holds = append(step.Holds, h.use())
	}
	for _, held := range g.holds[max(0, len(g.holds)-deadlock.MostHolds):] {
		if step.Held = held.use(); !order.Knows(&step) {
			addEdge(held, wanted)
		}
	}
}

func addEdge(held, wanted *hold) {
	e, closed := order.Add(&step, nesting{from: held.lock, to: wanted.lock, held: held.acquisition, wanted: wanted.acquisition})
	if closed != nil {
		suspect(held, cycle(closed))
	}
	if len(held.added) == cap(held.added) { // a hold may outlast any number of locks
		held.added = slices.DeleteFunc(held.added, (*edge).Removed)
		held.added = slices.Grow(held.added, len(held.added))
	}
	held.added = append(held.added, e)
}
