// Package heat turns the profiles of one load into the part of its time that goes in waiting, and for what.
//
// A goroutine waits in three ways:
//
//  1. It sleeps for a lock, which the block and mutex profiles show.
//  2. It spins, or works in the slow path of a lock or in a channel. That is CPU time that proves itself.
//  3. It stalls while a cache line comes from another CPU, which is all that readers and atomics ever do. That is CPU
//     time in a fast path, beyond what the same work takes on one CPU. With no such run to go by, it is only inferred.
//
// charge.go says what one stack is waiting for, and file.go reads the profiles that users bring.
package heat

import (
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/try/locks"
)

// Hot is the part of a load's time that makes a spot hot. With less, no cure could reach the default threshold.
const Hot = 0.03

// A Kind is what a Spot is.
type Kind int

// The kinds.
const (
	Lock       Kind = iota // of the module's own
	Atomic                 // that is written
	Plain                  // a field or an element, which is of interest only if it shares a cache line
	Channel                //
	Dependency             // a lock of another module, or of the standard library
)

// A Spot is something that is waited for. It has a lock, or a variable, or else a name and a position.
type Spot struct {
	Kind           Kind
	Lock           *locks.Lock
	Variable       *locks.Variable
	Name, Position string
}

// InTests reports whether only tests have it, as a benchmark has the yardstick that it compares with.
func (s Spot) InTests() bool {
	switch {
	case s.Lock != nil:
		return s.Lock.Group.InTests()
	case s.Variable != nil:
		return s.Variable.InTests()
	}
	return strings.Contains(s.Position, "_test.go:")
}

// Title is its name.
func (s Spot) Title() string {
	switch {
	case s.Lock != nil:
		return s.Lock.Name
	case s.Variable != nil:
		return s.Variable.Name
	}
	return s.Name
}

// A Part is that of a load's time that goes in waiting for one Spot.
type Part struct {
	Waits, Stalls float64
	Inferred      bool // most of it is stalls that no run on one CPU bears out, or sleeps that may be idle ones
}

// Sum is the whole part.
func (p Part) Sum() float64 { return min(1, p.Waits+p.Stalls) }

// A Heat has each Spot that a load was seen to use.
type Heat map[Spot]Part

// Of returns a group's part, and whether the load was seen to use it.
func (h Heat) Of(g *locks.Group) (part float64, used bool) {
	for _, l := range g.Locks {
		more, seen := h[Spot{Lock: l}]
		part, used = part+more.Sum(), used || seen
	}
	return part, used
}

// Evidence is the profiles of one load, added up.
type Evidence struct {
	// CountsCPUs is set for a benchmark that asks how many it has, so that it may do less work on one.
	CountsCPUs bool

	program   *locks.Program
	tallies   map[source]*tally
	pairs     int
	stalledIn map[Spot]int // so many of those
	Details
}

// A source is a kind of profile.
type source int

const (
	block source = iota
	mutex
	cpu
	// These two have CPU profiles of the same work, on all CPUs and on one.
	parallel
	serial
)

// New returns Evidence with no profile yet.
func New(program *locks.Program) *Evidence {
	e := &Evidence{program: program, tallies: map[source]*tally{}, stalledIn: map[Spot]int{}, Details: newDetails()}
	for s := range serial + 1 {
		e.tallies[s] = &tally{waits: seconds{}, fast: seconds{}}
	}
	return e
}

// Add adds a CPU, block or mutex profile of the module as it is here. The load lasted so long.
func (e *Evidence) Add(p *profile.Profile, lasted time.Duration) {
	e.add(sourceOf(p), stacksOf(p, nil), lasted)
}

// A Run is one process of a benchmark.
type Run struct {
	CPU        *profile.Profile
	Iterations int     // of its last call; zero if it gave no result
	Seconds    float64 // that those took
}

// workOf estimates all the iterations of a run on so many CPUs. Its profile also has the calls that found the count.
// The CPU time tells their work, where the CPUs were kept busy, and it is at most as much again.
func (e *Evidence) workOf(r Run, cpus int) float64 {
	const most = 2
	alone := New(e.program)
	alone.add(serial, stacksOf(r.CPU, nil), 0)
	if r.Seconds <= 0 {
		return float64(r.Iterations)
	}
	return float64(r.Iterations) * min(max(alone.tallies[serial].total/(r.Seconds*float64(cpus)), 1), most)
}

// AddPair adds a run on all CPUs, and one on one CPU, which it scales to the same work.
func (e *Evidence) AddPair(onAll, onOne Run) {
	scale := e.workOf(onAll, runtime.GOMAXPROCS(0)) / e.workOf(onOne, 1)
	scaled := stacksOf(onOne.CPU, nil)
	for i := range scaled {
		scaled[i].seconds *= scale
	}
	this := New(e.program)
	for from, stacks := range map[source][]stack{parallel: stacksOf(onAll.CPU, nil), serial: scaled} {
		e.add(from, stacks, 0)
		this.add(from, stacks, 0)
	}
	e.pairs++
	all, one := this.tallies[parallel], this.tallies[serial]
	for spot, s := range all.fast {
		if s > e.slowdownAllowed(all, one)*one.fast[spot] {
			e.stalledIn[spot]++
		}
	}
}

// IsConcurrent reports whether a benchmark was seen to work or wait on other goroutines than its own.
func (e *Evidence) IsConcurrent() bool {
	const leastWork = 0.2 // which is more than a program's housekeeping
	busy, asleep := e.tallies[cpu], e.tallies[mutex]
	return busy.onOthers > leastWork*busy.total || max(asleep.inLocks, e.tallies[block].inLocks) > Hot*asleep.lasted.Seconds()
}

// MayStall reports whether some fast path takes enough time to be worth a run on one CPU.
func (e *Evidence) MayStall() bool {
	t := e.tallies[cpu]
	return slices.ContainsFunc(slices.Collect(maps.Values(t.fast)), func(s float64) bool { return s >= Hot*t.total })
}

// Heat weighs it all. If canPair is set, a stall counts only as far as the pairs show it.
func (e *Evidence) Heat(canPair bool) Heat {
	h, busy := Heat{}, e.tallies[cpu]
	// Either would do, but a program may turn one off: servers set the block profile's rate from their options.
	for _, asleep := range []*tally{e.tallies[block], e.tallies[mutex]} {
		for spot, s := range asleep.waits {
			// A channel's sleepers may only be idle, so they count for want of a CPU profile.
			if spot.Kind != Channel || !canPair && busy.total == 0 {
				// With many goroutines, more time is waited than passes.
				const shortest = 0.1 // seconds, for a profile that does not say how long it lasted
				lasted := max(asleep.lasted.Seconds(), asleep.inLocks, shortest)
				h[spot] = Part{Waits: max(h[spot].Waits, s/max(lasted, s)), Inferred: spot.Kind == Channel}
			}
		}
	}
	for spot, s := range busy.waits {
		h[spot] = Part{Waits: h[spot].Waits + beyondChance(s, 0, 0)/busy.total}
	}
	measured := e.stalls(e.tallies[parallel], e.tallies[serial])
	for spot, s := range busy.fast {
		part := h[spot]
		switch {
		case 2*e.stalledIn[spot] > e.pairs: // one process can be unlucky in where its memory lies
			part.Stalls = measured[spot]
		case !canPair && spot.Kind != Plain:
			part.Stalls = beyondChance(s, 0, 0) / busy.total
			part.Inferred = part.Stalls > part.Waits
		}
		h[spot] = part
	}
	return h
}

const tick = 0.01 // seconds between two samples of a CPU profile

// beyondChance returns how far some seconds of samples exceed a multiple of others, or zero if that may be chance.
func beyondChance(seconds, times, others float64) float64 {
	const deviates = 2 // a count of samples varies by its square root
	if excess := seconds - times*others; excess > deviates*math.Sqrt(tick*(seconds+times*times*others)) {
		return excess
	}
	return 0
}

// slowdownAllowed is how many times as long as on one CPU a fast path may take on all, and not be stalling.
func (e *Evidence) slowdownAllowed(parallel, serial *tally) float64 {
	// Any code may be this much slower with its neighbours running, as on two threads of one core.
	const allowance = 2.0
	if parallel.dividesWork || !e.CountsCPUs {
		return allowance
	}
	// It may start a goroutine for each, which does all the iterations. The rest of the time shows how much more work that is.
	work := parallel.rest() / max(serial.rest(), tick)
	return allowance * min(max(work, 1), float64(runtime.GOMAXPROCS(0)))
}

// stalls returns the part of the parallel runs' CPU time that each fast path would not have taken on one CPU.
func (e *Evidence) stalls(parallel, serial *tally) seconds {
	parts, allowed := seconds{}, e.slowdownAllowed(parallel, serial)
	for spot, s := range parallel.fast {
		parts[spot] = beyondChance(s, allowed, max(serial.fast[spot], tick)) / parallel.total
	}
	return parts
}
