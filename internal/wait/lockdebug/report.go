//go:build lockdebug

package lockdebug

import (
	"fmt"
	"hash/maphash"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// grace is how long another goroutine has to end a hold that a suspicion rests on. It is ten
// of Go's time slices, and short enough for a test that deadlocks to say why before it is given up.
const grace = 100 * time.Millisecond

// A suspicion is a finding that has been neither reported nor dismissed.
type suspicion struct {
	nestings []*nesting // one for each goroutine
	isStuck  bool       // they all wait now, and none can be cancelled
	again    *lock      // that is taken again, or nil
	over     bool
}

var (
	// The same code with other locks is the same finding, so these are hashes of stacks.
	reported  = map[uint64]bool{}
	suspected = map[uint64]bool{}
	seed      = maphash.MakeSeed()

	// printed has the keys of the reports, so that a scene does not give one again.
	printed = map[string]bool{}
)

// mostReports is more than anyone will read.
const mostReports = 1000

func takenAgain(held, wanted *hold) *suspicion {
	if held.lock.takenAgain || held.lock.handedOver {
		return nil
	}
	return &suspicion{
		nestings: []*nesting{{from: held.lock, to: held.lock, held: held.acquisition, wanted: wanted.acquisition}},
		isStuck:  !wanted.cancellable && (held.mode == Exclusive || wanted.mode == Exclusive),
		again:    held.lock,
	}
}

func cycle(edges []*edge) *suspicion {
	s := &suspicion{isStuck: true}
	for i, e := range edges {
		next := edges[(i+1)%len(edges)]
		s.nestings = append(s.nestings, &e.Data)
		s.isStuck = s.isStuck && e.Data.isUnderWay() && (!e.Wanted.Shared || !next.Held.Shared)
	}
	return s
}

// isUnderWay reports whether the goroutine still holds the one lock, and waits for the other with no way out.
func (n *nesting) isUnderWay() bool {
	g := goroutines[n.held.goroutine]
	return g.holdOf(n.from) != nil && g.wants != nil && g.wants.lock == n.to && g.wants.acquisition == n.wanted && !n.wanted.cancellable
}

// key does not depend on where a cycle begins.
func (s *suspicion) key() (sum uint64) {
	for _, n := range s.nestings {
		sum += maphash.Comparable(seed, [2][32]uintptr{n.held.stack, n.wanted.stack})
	}
	return sum
}

// suspect keeps a finding, which may be nil, with the hold that it rests on.
func suspect(h *hold, s *suspicion) {
	if s == nil || reported[s.key()] || suspected[s.key()] || len(reported) >= mostReports {
		return
	}
	// Probe takes a report back if need be. And goroutines that wait for each other hand nothing over.
	if Logging() || s.isStuck && s.again == nil {
		s.report()
		return
	}
	suspected[s.key()] = true
	h.suspicions = append(h.suspicions, s)
	// The timer is never stopped: one of a synctest bubble may not be touched from outside it.
	clock.AfterFunc(grace, func() {
		mu.Lock()
		defer mu.Unlock()
		s.report()
	})
}

// confirmIfStuck stands in for suspect's timer in a synctest bubble, whose clock stands still during a wait that
// cannot be cancelled. Nothing in a bubble can sleep in real time, so it polls.
func confirmIfStuck(id uint64, wanted *hold) {
	for watch, over := clock.Start(), false; !over; runtime.Gosched() {
		mu.Lock()
		if g := goroutines[id]; g == nil || g.wants != wanted {
			over = true
		} else if over = watch.Elapsed() >= grace; over {
			for _, h := range g.holds {
				h.confirm()
			}
		}
		mu.Unlock()
	}
}

func (h *hold) confirm() {
	for _, s := range h.suspicions {
		s.report()
	}
}

func (h *hold) dismiss() {
	for _, s := range h.suspicions {
		s.end()
	}
}

// end reports whether s was still open.
func (s *suspicion) end() bool {
	if s.over {
		return false
	}
	s.over = true
	delete(suspected, s.key())
	return true
}

func (s *suspicion) report() {
	if !s.end() || s.again != nil && s.again.takenAgain || slices.ContainsFunc(s.nestings, func(n *nesting) bool { return n.disowned }) {
		return
	}
	if s.again != nil {
		s.again.takenAgain = true
	}
	reported[s.key()] = true
	r := deadlock.Report{Certainty: deadlock.Cycle}
	if s.isStuck {
		r.Certainty = deadlock.Stuck
	}
	for _, n := range s.nestings {
		r.Parts = append(r.Parts, deadlock.Part{
			Goroutine: n.held.goroutine, Holds: []deadlock.Access{n.held.access(n.from)}, Waits: deadlock.Lock, Wanted: n.wanted.access(n.to),
		})
	}
	if Logging() {
		write(deadlock.Event{Report: &r})
	} else {
		show(r)
	}
}

func show(r deadlock.Report) {
	if r.Certainty == deadlock.Stuck {
		printed[r.Key()] = true
	}
	fmt.Fprintln(os.Stderr, r.Text("spinwright: possible deadlock: "))
}

func (a *acquisition) access(l *lock) deadlock.Access {
	return deadlock.Access{
		Goroutine: a.goroutine, Lock: l.serial, Address: l.address, Shared: a.mode == Shared, Cancellable: a.cancellable, Stack: framesOf(a.stack[:]),
	}
}

func framesOf(stack []uintptr) (all []deadlock.Frame) {
	if depth := slices.Index(stack, 0); depth >= 0 {
		stack = stack[:depth]
	}
	frames := runtime.CallersFrames(slices.Clone(stack)) // or the caller's would move to the heap
	for more := len(stack) > 0; more; {
		var f runtime.Frame
		f, more = frames.Next()
		all = append(all, deadlock.Frame{Function: f.Function, File: f.File, Line: f.Line})
	}
	return deadlock.Trim(all)
}
