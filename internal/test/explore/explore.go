// Package explore runs concurrent Go under a deterministic scheduler, and tries its
// interleavings, as loom and CHESS do.
//
// The library is not written against it. Command internal/cmd/explore builds the
// shipped source with an overlay, in which its imports of sync/atomic, sync, runtime,
// the clock and so on lead to the packages under fake, and a few files are replaced
// by those under testdata/replace. All of those call this package.
//
//	search.go   which choices to make: depth-first, then at random, or one replay
//	threads.go  who runs next; blocking, timers, and deadlock
//	memory.go   which value an atomic load sees
//	data.go     plain data, and whether its accesses are ordered
//	process.go  processes that share memory and may die
//	trace.go    the story of a failure
//
// Only one thread runs at a time, and only one scenario in a program.
package explore

import (
	"fmt"
	"time"
)

// A run is one execution of a scenario.
type run struct {
	choices *chooser
	threads []*Thread
	current *Thread
	steps   uint32

	Settings
	now        time.Duration
	idleYields int // since a value last changed
	rescues    int

	locations map[place]*location
	fences    clock // of every full fence so far
	copies    []copied
	retired   []retired

	failure string
	over    bool     // threads are being unwound
	tracing bool     // only when a failure is run again
	trace   []string // a line for each step
}

// active is the run under way.
var active *run

// Settings are what a scenario may change, before it starts its threads.
type Settings struct {
	// CPUs is what the library is told. With 1, the default, it does not spin.
	CPUs int
	// Tick is how far time moves at each reading of the clock.
	Tick time.Duration
	// MutexProfile is the profile's rate. While it is on, slow holders wake sleepers for nothing.
	MutexProfile int
	// NoRescue fails a run in which every thread waits until a timer fires. Set it
	// where the protocol promises a wake-up, and the timer is only a backstop.
	NoRescue bool
}

// Set returns the settings of this run.
func Set() *Settings { return &active.Settings }

// Choose returns a number below n. The search tries each.
func Choose(n int) int {
	choice := active.choices.choose(n, n)
	if active.tracing {
		active.note(fmt.Sprintf("chooses %d of 0 to %d", choice, n-1))
	}
	return choice
}

// OneOf returns one of the values. The search tries each.
func OneOf[T any](values ...T) T { return values[Choose(len(values))] }

// Deviate returns 0, or another number below n at the price of one preemption.
func Deviate(n int) int {
	if n == 1 {
		return 0
	}
	return active.choices.deviate(n)
}

// Undisturbed runs f with no preemption, so that none is spent on setting a scene. f must not block.
func Undisturbed(f func()) {
	active.choices.calm = true
	defer func() { active.choices.calm = false }()
	f()
}

// unwind is the panic that ends a thread when its run is over.
type unwind struct{}

// Assert fails the run unless ok.
func Assert(ok bool, claim string) {
	if !ok {
		active.note("fails")
		active.fail("not so: " + claim)
	}
}

func (r *run) fail(why string) {
	if !r.over {
		r.failure, r.over = why, true
	}
	panic(unwind{})
}

// PerRun holds a global of the code under test, which is zero again in each run.
type PerRun[T any] struct {
	run   *run
	value T
}

// Get returns the value for this run.
func (p *PerRun[T]) Get() *T {
	if p.run != active {
		*p = PerRun[T]{run: active}
	}
	return &p.value
}

// Now reads the clock, and moves it on.
func Now() time.Duration {
	active.now += active.Tick
	return active.now
}

// Spend moves the clock on, as a delay does. No other thread can tell.
func Spend(d time.Duration) { active.now += d }
