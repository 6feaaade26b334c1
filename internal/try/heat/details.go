package heat

import (
	"slices"

	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// Details are what the profiles say beside how hot each Spot is.
type Details struct {
	releases map[*locks.Lock]sum[locks.Frame] // the waiting that each ended
	reading  sum[*locks.Lock]                 // in the readers' fast paths
	queueing sum[*locks.Lock]                 // in any slow path
	lines    sum[locks.Frame]                 // CPU time in each of the module's, with what it calls
	unplaced [serial + 1]sum[string]          // waiting for a lock, by the function of the module that has no such lock now
}

func newDetails() (d Details) {
	d = Details{releases: map[*locks.Lock]sum[locks.Frame]{}, reading: sum[*locks.Lock]{}, queueing: sum[*locks.Lock]{}, lines: sum[locks.Frame]{}}
	for i := range d.unplaced {
		d.unplaced[i] = sum[string]{}
	}
	return d
}

func (e *Evidence) noteUse(l *locks.Lock, from source, method string, isSlow bool, caller locks.Frame, seconds float64) {
	switch {
	case from == mutex:
		if e.releases[l] == nil {
			e.releases[l] = sum[locks.Frame]{}
		}
		e.releases[l].add(caller, seconds)
	case from == cpu && !isSlow && (method == "RLock" || method == "RUnlock"):
		e.reading.add(l, seconds)
	case from == cpu:
		e.queueing.add(l, seconds)
	}
}

func (e *Evidence) noteLines(s stack) {
	if lockCall(s.frames) < 0 {
		for _, f := range s.frames {
			if e.program.Owns(f) {
				e.lines.add(f, s.seconds)
			}
		}
	}
}

// IsReadMostly reports whether most of the CPU time in a lock is that of readers who meet no writer.
func (e *Evidence) IsReadMostly(l *locks.Lock) bool { return e.reading[l] > e.queueing[l] }

// HoldOf returns nil if no mutex profile has the lock.
func (e *Evidence) HoldOf(l *locks.Lock) *advice.Hold {
	holds, ends, begins := sum[locks.Frame]{}, map[locks.Frame]int{}, map[locks.Frame]bool{}
	for release, seconds := range e.releases[l] {
		taken, found := e.program.Taken(l, release)
		begins[taken] = found
		holds.add(taken, seconds)
		ends[taken] = max(ends[taken], release.Line)
	}
	if len(holds) == 0 {
		return nil
	}
	taken := holds.largest()[0]
	hold := &advice.Hold{Function: taken.Function, Position: e.program.Where(taken), AtEnd: !begins[taken], Share: holds[taken] / holds.total()}
	lines := e.lines.largest()
	if i := slices.IndexFunc(lines, func(f locks.Frame) bool {
		return f.Function == taken.Function && taken.Line < f.Line && f.Line < ends[taken] && beyondChance(e.lines[f], 0, 0) > 0
	}); i >= 0 {
		hold.Busiest = e.program.Where(lines[i])
	}
	return hold
}

// Unplaced returns the functions of the module whose waiting could not be traced to a lock, and their part of all the waiting for locks.
func (e *Evidence) Unplaced() (functions []string, part float64) {
	all := sum[string]{}
	for from, unplaced := range e.unplaced[:cpu+1] {
		for function, seconds := range unplaced {
			all.add(function, seconds)
		}
		if len(unplaced) > 0 {
			part = max(part, unplaced.total()/e.tallies[source(from)].inLocks)
		}
	}
	return all.largest(), part
}
