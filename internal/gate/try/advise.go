package try

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/locks"
)

const (
	// trialShare of the time that ranking leaves is for the locks one by one. The rest is for the winners together.
	trialShare = 0.6
	// breadthShare of a confirmation may go in first looks, since a loss can be in any benchmark.
	breadthShare = 0.75
	// With less than this for each lock, a trial could show nothing but a very large gain.
	timePerLock = 30 * time.Second
	// leastLocks are tried however short the time is.
	leastLocks = 3
)

// A candidate is a group of locks that is tried.
type candidate struct {
	*locks.Group
	heat   float64
	trials []*trial // the best first, once they are all run
}

// A trial is one type for a candidate.
type trial struct {
	locks.Type
	variant *ab.Variant
	finding
}

func byShare(a, b *advice.Lock) int { return cmp.Compare(b.WaitShare, a.WaitShare) }

func (s *session) advise(ctx context.Context) error {
	s.listLocks()
	if len(s.program.Locks) == 0 {
		return s.concludeNoLocks(ctx, "the module declares no sync.Mutex or sync.RWMutex")
	}
	s.setAll(advice.Unknown, "it was not measured")
	benchmarks, err := s.benchmarks(ctx)
	if err != nil || len(benchmarks) == 0 {
		s.concludeNoBenchmark()
		return err
	}
	r, err := s.rank(ctx, benchmarks)
	if err != nil {
		return err
	}
	candidates := s.choose(r)
	if len(candidates) == 0 && !slices.ContainsFunc(s.result.Locks, func(l *advice.Lock) bool { return l.Hot }) {
		s.concludeNoContention(r, len(benchmarks))
		return nil
	}
	if err := s.tryEach(ctx, candidates, benchmarks, r); err != nil {
		return err
	}
	swaps, err := s.confirm(ctx, candidates, benchmarks, r)
	if err != nil {
		return err
	}
	s.summarise()
	return s.makePatch(swaps)
}

func (s *session) setAll(what, reason string) {
	for _, g := range s.program.Groups {
		s.set(g, what, reason)
	}
}

// choose returns the groups to try, the hottest first, and advises on the others.
func (s *session) choose(r ranking) (candidates []*candidate) {
	// A lock in a test file is often a benchmark's own yardstick, and no program gains by a swap.
	programIsHot := r.anyHot(slices.DeleteFunc(slices.Clone(s.program.Groups), (*locks.Group).InTests))
	for _, g := range s.program.Groups {
		heat, hot := r.of(g)
		isYardstick := programIsHot && g.InTests()
		chosen := hot && !isYardstick && len(s.only) == 0 || slices.Contains(s.only, g)
		switch {
		case chosen:
			s.set(g, advice.Unknown, "it was not tried")
		case hot && isYardstick:
			s.set(g, advice.Keep, "only tests have it")
		case hot:
			s.set(g, advice.Unknown, "--only leaves it out")
		default:
			s.set(g, advice.Keep, "no profile showed much waiting for it")
		}
		for _, l := range g.Locks {
			s.listed[l].Hot = chosen
		}
		if chosen && g.Fixed == "" {
			candidates = append(candidates, &candidate{Group: g, heat: heat})
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.heat, a.heat) })
	if most := max(leastLocks, int(s.Time/timePerLock)); len(s.only) == 0 && len(candidates) > most {
		for _, c := range candidates[most:] {
			s.set(c.Group, advice.Unknown, "the hotter locks took the time")
		}
		candidates = candidates[:most]
	}
	return candidates
}

func (s *session) concludeNoContention(r ranking, benchmarks int) {
	s.setAll(advice.Unknown, "no profile showed contention for any lock")
	s.result.NeedsExample = true
	reason := "no benchmark contends for a lock that the module declares"
	if len(r) < benchmarks {
		reason = fmt.Sprintf("only %d of %s could be profiled, and none of those contends for a lock that the module declares", len(r), compare.Count(benchmarks, "benchmark"))
		s.result.Settle = s.commandFor()
	}
	if b := r.foreign(); b != nil {
		reason += fmt.Sprintf("; %s does wait, but for a lock of another module or of the standard library", b.Name)
	}
	s.conclude(compare.Inconclusive, reason)
}

// tryEach shares the time among the trials. What one does not need goes to those after it.
func (s *session) tryEach(ctx context.Context, candidates []*candidate, benchmarks []*ab.Benchmark, r ranking) error {
	stopAt := s.spent + portion(trialShare, s.left())
	var todo int
	for _, c := range candidates {
		todo += len(typesFor(s.library, c.Kind))
	}
	for _, c := range candidates {
		// All its types run the same benchmarks, so that they can be ranked.
		relevant, _ := s.relevant(benchmarks, r, c.Group)
		relevant = fitting(relevant, (stopAt-s.spent)/time.Duration(todo)/2) // the other half is for the rows that are open
		for _, typ := range typesFor(s.library, c.Kind) {
			t := &trial{Type: typ, variant: s.variant(locks.Swaps{c.Group: typ})}
			var err error
			if t.finding, err = s.race(ctx, t.variant, relevant, ab.FindEither, (stopAt-s.spent)/time.Duration(todo)); err != nil {
				return err
			}
			if todo--; t.verdict != compare.Improved {
				s.suite.Forget(t.variant)
			}
			c.trials = append(c.trials, t)
			for _, l := range c.Locks {
				s.listed[l].Trials = append(s.listed[l].Trials, advice.Trial{Type: t.String(), Verdict: t.verdict, Rows: t.rows})
			}
		}
		slices.SortStableFunc(c.trials, func(a, b *trial) int { return a.compare(b.finding) })
		if s.adviseWithoutWinner(c); s.result.Raced == "" {
			s.show(c.trials[0].variant, c.trials[0].finding)
		}
	}
	return nil
}

// relevant returns the benchmarks that were seen to use some groups, the hottest first, and the
// others that link them. If none was seen to, they are all in the first list.
func (s *session) relevant(benchmarks []*ab.Benchmark, r ranking, groups ...*locks.Group) (users, others []*ab.Benchmark) {
	heat := map[*ab.Benchmark]float64{}
	for _, b := range spread(benchmarks) {
		var used bool
		for _, g := range groups {
			part, seen := r[b].of(g)
			heat[b], used = max(heat[b], part), used || seen
		}
		if used {
			users = append(users, b)
		} else if s.program.TestsUse(b.Package, groups) {
			others = append(others, b)
		}
	}
	if len(users) == 0 {
		return others, nil
	}
	slices.SortStableFunc(users, func(a, b *ab.Benchmark) int { return cmp.Compare(heat[b], heat[a]) })
	return users, others
}

// fitting returns the first benchmark, and as many more as can have a first look in so much time.
func fitting(benchmarks []*ab.Benchmark, room time.Duration) (kept []*ab.Benchmark) {
	for _, b := range benchmarks {
		if len(kept) == 0 || b.Need() <= room {
			kept, room = append(kept, b), room-b.Need()
		}
	}
	return kept
}

// adviseWithoutWinner gives the advice that stands unless a swap is confirmed.
func (s *session) adviseWithoutWinner(c *candidate) {
	what := advice.Keep
	var reasons []string
	for _, t := range c.trials {
		reason := t.reason
		if t.verdict == compare.Improved {
			reason += ", but that was not confirmed"
		}
		if reasons = append(reasons, "with "+t.String()+", "+reason); t.verdict == compare.Improved || t.verdict == compare.Unknown {
			what = advice.Unknown
		}
	}
	s.set(c.Group, what, strings.Join(reasons, "; "))
}

// show makes a race's rows the result's.
func (s *session) show(v *ab.Variant, f finding) {
	if len(f.rows) > 0 {
		s.result.Raced, s.result.Rows = v.Name, f.rows
	}
}

func (s *session) summarise() {
	var switched, only []string
	var kept int
	for _, l := range s.result.Locks {
		switch {
		case !l.Hot:
		case l.Switches():
			switched = append(switched, l.Name+" to "+l.Advice)
		case l.Advice == advice.Keep:
			kept++
		default:
			only = append(only, "--only", l.Name)
		}
	}
	var parts []string
	if len(switched) > 0 {
		parts = append(parts, "switch "+strings.Join(switched, ", "))
	}
	if kept > 0 {
		parts = append(parts, "keep "+compare.Count(kept, "hot lock"))
	}
	outcome := compare.Pass
	if len(parts) == 0 || s.Compare.Strict && len(only) > 0 {
		outcome = compare.Inconclusive
	}
	if len(only) > 0 {
		parts = append(parts, compare.Count(len(only)/2, "hot lock")+" left unknown")
		s.result.Settle = s.commandFor(only...)
	}
	s.conclude(outcome, strings.Join(parts, "; "))
}
