package ab

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A benchmark is what one process measures.
type benchmark struct {
	pkg  *testPackage
	name string // as package testing has it, with "Benchmark" and without GOMAXPROCS
	seen [trees]*sighting

	// problem says why it is not measured, or no longer. It is one of package compare's.
	problem, note string
	seemsSlower   bool

	pace
	rounds  []compare.Round
	stage   int  // how many it has had
	suspect bool // every other round has a control, and not only the second
}

func (b *benchmark) label() string { return strings.TrimPrefix(b.name, "Benchmark") }

func (b *benchmark) runsOn(side int) bool { return b.seen[side%trees].fate == ran }

func (b *benchmark) onBothSides() bool { return b.runsOn(base) && b.runsOn(work) }

// discover lists the benchmarks, and sets aside those that cannot be compared. The time starts here.
func (e *experiment) discover(ctx context.Context) error {
	e.start = time.Now()
	ctx, cancel := e.withDeadline(ctx)
	defer cancel()
	for i, p := range e.packages {
		if err := e.discoverIn(ctx, p); errors.Is(err, errOutOfTime) {
			const runsEach = 15 // of screening, for each one here
			need := runsEach * e.Time * time.Duration(len(e.packages)) / time.Duration(i+1)
			return fmt.Errorf("%v is too short to run each benchmark once; it needs --time %v or more, or a narrower --bench", e.Time, roundUp(need))
		} else if err != nil {
			return err
		}
	}
	if slices.ContainsFunc(e.benchmarks, func(b *benchmark) bool { return b.runsOn(work) }) {
		return nil
	}
	for _, p := range e.packages {
		if b := p.sides[work]; b != nil && b.err != nil {
			return fmt.Errorf("%s does not build: %w", p.path, b.err)
		}
	}
	for _, b := range e.benchmarks {
		if b.seen[work].fate == failed && !e.Compare.Ignores(b.label()) {
			return fmt.Errorf("no benchmark works; %s in %s failed: %s", b.label(), b.pkg.path, b.seen[work].why)
		}
	}
	if len(e.benchmarks) == 0 {
		return errors.New(strings.Join(append(e.warnings, fmt.Sprintf("no benchmark that runs in %s matches %q", strings.Join(e.Packages, " "), e.Bench)), "\n"))
	}
	return nil
}

func (e *experiment) discoverIn(ctx context.Context, p *testPackage) (err error) {
	var both [trees]census
	var tooSlow []string
	for side, b := range p.sides {
		switch {
		case b == nil:
		case b.err != nil:
			both[side] = census{"": {fate: failed, why: "it does not build:\n" + b.err.Error() + [trees]string{e.ignoredSources()}[side]}}
		case slices.Contains(tooSlow, ""):
		default:
			if both[side], err = e.takeCensus(ctx, p, side, tooSlow); err != nil {
				return err
			}
		}
		for name, s := range both[side] {
			if s.fate == hung {
				tooSlow = append(tooSlow, name) // no need to wait for it again
			}
		}
	}
	var found []*benchmark
	for _, name := range e.leaves(p, both) {
		found = append(found, &benchmark{pkg: p, name: name, seen: [trees]*sighting{both[base].find(name), both[work].find(name)}})
	}
	if found, err = e.mergeUnstable(ctx, p, found); err != nil {
		return err
	}
	for _, b := range found {
		if e.diagnose(b); b.problem != "" || b.runsOn(base) || b.runsOn(work) {
			e.benchmarks = append(e.benchmarks, b)
		}
	}
	return nil
}

// leaves lists the names that have a result, or have none below them.
func (e *experiment) leaves(p *testPackage, both [trees]census) []string {
	all, hasChild := map[string]bool{}, map[string]bool{}
	for side, c := range both {
		for name, s := range c {
			all[name] = all[name] || s.fate == ran
		}
		if c[""] != nil {
			for _, name := range e.matching(p.sides[side].sources) {
				if _, known := all[name]; !known {
					all[name] = false
				}
			}
		}
	}
	for name := range all {
		for name != "" {
			name = parent(name)
			hasChild[name] = true
		}
	}
	maps.DeleteFunc(all, func(name string, hasResult bool) bool { return name == "" || hasChild[name] && !hasResult })
	return slices.SortedFunc(maps.Keys(all), compareNames)
}

// mergeUnstable looks again at sub-benchmarks that seem to have been renamed. If their names
// change once more, one entry for the benchmark above them takes their place.
func (e *experiment) mergeUnstable(ctx context.Context, p *testPackage, found []*benchmark) ([]*benchmark, error) {
	only := func(b *benchmark, side int) bool { return b.runsOn(side) && b.seen[1-side].fate == absent }
	lost, renamed := map[string]bool{}, map[string]bool{}
	for _, b := range found {
		lost[topLevel(b.name)] = lost[topLevel(b.name)] || only(b, base)
	}
	for _, b := range found {
		if only(b, work) && lost[topLevel(b.name)] && parent(b.name) != "" {
			renamed[topLevel(b.name)] = true
		}
	}
	if len(renamed) == 0 {
		return found, nil
	}
	var skip []string
	for _, b := range found {
		if !renamed[topLevel(b.name)] {
			skip = append(skip, topLevel(b.name))
		} else if !only(b, work) && b.seen[work].fate != absent {
			skip = append(skip, b.name)
		}
	}
	again, err := e.takeCensus(ctx, p, work, slices.Compact(skip))
	if err != nil {
		return nil, err
	}
	for _, top := range slices.Sorted(maps.Keys(renamed)) {
		changed := func(b *benchmark) bool { return topLevel(b.name) == top && only(b, work) && again[b.name] == nil }
		if !slices.ContainsFunc(found, changed) {
			continue
		}
		found = slices.DeleteFunc(found, func(b *benchmark) bool { return changed(b) || topLevel(b.name) == top && only(b, base) })
		found = append(found, &benchmark{pkg: p, name: top, seen: [trees]*sighting{{}, {}}, problem: compare.UnstableName, note: "a name below it changes from run to run"})
	}
	return found, nil
}

// diagnose sets a benchmark's problem from how it fared on each side.
func (e *experiment) diagnose(b *benchmark) {
	before, now := b.seen[base], b.seen[work]
	switch {
	case before.fate == hung:
		b.problem, b.note = compare.TooSlow, fmt.Sprintf("on the base it did not end in %v", roundTime(before.wall))
	case before.fate == failed:
		e.blame(b, base, before.why)
	case now.fate == failed:
		e.blame(b, work, now.why)
	case now.fate == hung:
		e.blameTimeout(b, now.wall, before.wall)
	case before.fate == skipped && now.fate == ran:
		b.problem, b.note = compare.Skipped, "skipped on the base"
	case before.fate == ran && now.fate == skipped:
		b.problem, b.note = compare.Skipped, "skipped in the working tree"
	case now.fate == skipped:
		e.skipped = append(e.skipped, b.label())
	}
}

// blame sets a benchmark aside because it failed on a side.
func (e *experiment) blame(b *benchmark, side int, why string) {
	b.problem, b.note = compare.BrokenOnBase, "it fails on the base"
	if side == work {
		b.problem, b.note = compare.BrokenNow, "it fails in "+e.sideNames[work]
	}
	// A package that does not build is one failure, however many benchmarks it has.
	if key := b.pkg.path + " " + e.sideNames[side] + " " + why; !e.failures[key] {
		e.failures[key] = true
		e.warn(fmt.Sprintf("in %s, %s of %s failed: %s", e.sideNames[side], b.label(), b.pkg.path, why))
	}
}

// blameTimeout is for a benchmark that outlasted a limit in the working tree, twice.
func (e *experiment) blameTimeout(b *benchmark, limit, onBase time.Duration) {
	b.problem, b.note = compare.TooSlow, fmt.Sprintf("it did not end in %v", roundTime(limit))
	if b.runsOn(base) && onBase < limit/4 {
		b.problem, b.note = compare.BrokenNow, fmt.Sprintf("%s, and on the base takes %v", b.note, roundTime(onBase))
	} else {
		b.seemsSlower = b.runsOn(base) && onBase < limit/2
	}
}

func roundTime(d time.Duration) time.Duration {
	if d > time.Second {
		return d.Round(100 * time.Millisecond)
	}
	return max(d, time.Millisecond).Round(time.Millisecond)
}

func roundUp(d time.Duration) time.Duration { return (d + time.Second).Truncate(time.Second) }
