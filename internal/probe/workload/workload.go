// Package workload is the registry of probe's questions, with a file for each.
//
// Every measured loop calls its primitive directly, because a call through an
// interface or a function value costs as much as the thing measured. That is why
// loops that differ in one line are written out. A function that contains such a
// loop as a closure must not be inlined: the compiler inlines nothing into the
// copy of the closure, which costs that variant about 2 ns. A test checks it.
//
// A loop is generic in a layout, and starts with shift, so that it is measured at
// several alignments. Those that need an instruction which Go must call are whole
// in package loops.
package workload

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
)

// All returns the questions, with the variants that this CPU can run.
func All() []*runner.Question {
	return []*runner.Question{
		spinQuestion(),
		fetchAddQuestion(),
		exchangeQuestion(),
		fenceQuestion(),
		pgSpinQuestion(),
		delayQuestion(),
		lockQuestion(),
		unlockQuestion(),
		statsQuestion(),
		floatAddQuestion(),
		snapshotQuestion(),
		rwLockQuestion(),
		waitQueueQuestion(),
		queueQuestion(),
		condQuestion(),
		walQuestion(),
		ringQuestion(),
		shmQuestion(),
	}
}

// Select returns the named questions, or the core ones if there is no name.
func Select(names ...string) ([]*runner.Question, error) {
	all := All()
	if len(names) == 0 {
		core := slices.DeleteFunc(all, func(q *runner.Question) bool { return !q.Core })
		for _, q := range core {
			switch q.Name {
			case pgSpin:
				narrowToOversubscription(q)
			case asks.Lengths:
				narrowToTheUsualDelay(q)
			}
		}
		return core, nil
	}
	var chosen []*runner.Question
	for _, name := range names {
		i := slices.IndexFunc(all, func(q *runner.Question) bool { return q.Name == name })
		if i < 0 {
			return nil, fmt.Errorf("no question %q; want one of %s", name, strings.Join(Names(), ", "))
		}
		if !slices.Contains(chosen, all[i]) {
			chosen = append(chosen, all[i])
		}
	}
	return chosen, nil
}

// Names lists the questions.
func Names() []string {
	var names []string
	for _, q := range All() {
		names = append(names, q.Name)
	}
	return names
}

// Custom returns a question with the default grid for a user's own variants.
func Custom(name string, variants []runner.Variant) *runner.Question {
	return &runner.Question{Name: name, Variants: variants, Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToEightfold, Thinks: someThought}
}

// The default grids.
var (
	bothModes        = runner.Axis[string]{{harness.Thread, harness.Goroutine}}
	goroutinesOnly   = runner.Axis[string]{{harness.Goroutine}}
	threadsOnRequest = []string{harness.Thread}
	bothLoads        = runner.Axis[time.Duration]{{0, 200 * time.Nanosecond}}
	someThought      = runner.Axis[time.Duration]{{0}, {200 * time.Nanosecond}}
	littleThought    = runner.Axis[time.Duration]{{0}, {100 * time.Nanosecond}}
)

// realHold is a critical section of a few dependent loads and stores.
const realHold = 50 * time.Nanosecond

// shortSlice suits loops that neither sleep nor turn fair with time. Short rounds
// keep the samples of a pair close together, and catch a distance that does not last.
func shortSlice(harness.Cell) time.Duration { return 2 * time.Millisecond }

// below lists the powers of step between 1 and n.
func below(n, step int) []int {
	var powers []int
	for p := step; p < n; p *= step {
		powers = append(powers, p)
	}
	return powers
}

func upToCPUs(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus)}, below(cpus, 8), append(below(cpus, 2), 2*cpus)}
}

// everyDoubling covers the range in which the order of spinlocks flips. The powers of
// 8 go first, so that a short run has cells on both sides of the published crossover.
func everyDoubling(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus)}, append(below(cpus, 8), below(cpus, 2)...)}
}

func upToEightfold(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus), min(8*cpus, runner.MaxThreads)}, below(cpus, 8), {2 * cpus}, append(below(cpus, 2), 4*cpus)}
}

func upToThousands(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus), max(64, 2*cpus)}, {4096}, {2}, below(cpus, 4)}
}

// A padded value has cache lines of its own.
type padded[T any] struct {
	_ raw.Pad
	v T
	_ raw.Pad
}

// variant makes a variant whose workers share one zeroed S. total returns the
// number of operations that the state has recorded.
func variant[S any](name string, loop func(*harness.Worker, *S), total func(*S) uint64) runner.Variant {
	return runner.Variant{Name: name, New: func(harness.Setup) (harness.Trial, error) {
		s := &new(padded[S]).v
		return harness.Trial{
			Loop:  func(w *harness.Worker) { loop(w, s) },
			Check: func(ops uint64) error { return noneLost(total(s), ops) },
		}, nil
	}}
}

func reference(v runner.Variant) runner.Variant {
	v.Reference = true
	return v
}

func noneLost(recorded, ops uint64) error {
	if recorded != ops {
		return fmt.Errorf("lost update: %d operations ran and %d were recorded", ops, recorded)
	}
	return nil
}
