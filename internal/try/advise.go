package try

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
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
	advice.Trial
	typ     locks.Type
	variant variant
}

func byShare(a, b *advice.Lock) int { return cmp.Compare(b.WaitShare, a.WaitShare) }

func (s *session) advise(ctx context.Context) error {
	s.listLocks()
	if len(s.program.Locks) == 0 {
		return s.concludeNoLocks(ctx, advice.NoLocks)
	}
	benchmarks, err := s.benchmarks(ctx)
	if err != nil || len(benchmarks) == 0 {
		s.conclude(compare.Inconclusive, advice.NoBenchmark)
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
			s.set(g, advice.Unknown, advice.NotTried)
		case hot && isYardstick:
			s.set(g, advice.Keep, advice.OnlyInTests)
		case hot:
			s.set(g, advice.Unknown, advice.NotNamed)
		default:
			s.set(g, advice.Keep, advice.Cold)
		}
		for _, l := range g.Locks {
			s.listed[l].Hot = chosen
		}
		if chosen && g.Fixed == nil {
			candidates = append(candidates, &candidate{Group: g, heat: heat})
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.heat, a.heat) })
	if most := max(leastLocks, int(s.Time/timePerLock)); len(s.only) == 0 && len(candidates) > most {
		for _, c := range candidates[most:] {
			s.set(c.Group, advice.Unknown, advice.CrowdedOut)
		}
		candidates = candidates[:most]
	}
	return candidates
}

func (s *session) concludeNoContention(r ranking, benchmarks int) {
	for _, g := range s.program.Groups {
		s.set(g, advice.Unknown, advice.NothingHot)
	}
	if s.result.Benchmarks, s.result.Profiled = benchmarks, len(r); len(r) < benchmarks {
		s.result.Settle = s.commandFor()
	}
	if b := r.foreign(); b != nil {
		s.result.Foreign = b.Name
	}
	s.conclude(compare.Inconclusive, advice.NoContention)
}

// tryEach shares the time among the trials. What one does not need goes to those after it.
func (s *session) tryEach(ctx context.Context, candidates []*candidate, benchmarks []*race.Benchmark, r ranking) error {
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
			v, err := s.swapped(locks.Swaps{c.Group: typ})
			if err != nil {
				return err
			}
			t := &trial{advice.Trial{Type: typ.String()}, typ, v}
			if t.Finding, err = s.race(ctx, t.variant, relevant, race.FindEither, (stopAt-s.spent)/time.Duration(todo)); err != nil {
				return err
			}
			if todo--; t.Verdict != compare.Improved {
				t.variant.Forget()
			}
			c.trials = append(c.trials, t)
			for _, l := range c.Locks {
				s.listed[l].Trials = append(s.listed[l].Trials, t.Trial)
			}
		}
		slices.SortStableFunc(c.trials, func(a, b *trial) int { return bestFirst(a.Finding, b.Finding) })
		if s.adviseWithoutWinner(c); s.result.Rows == nil {
			s.show(c.trials[0].variant, c.trials[0].Finding)
		}
	}
	return nil
}

// relevant returns the benchmarks that were seen to use some groups, the hottest first, and the
// others that link them. If none was seen to, they are all in the first list.
func (s *session) relevant(benchmarks []*race.Benchmark, r ranking, groups ...*locks.Group) (users, others []*race.Benchmark) {
	heat := map[*race.Benchmark]float64{}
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
	slices.SortStableFunc(users, func(a, b *race.Benchmark) int { return cmp.Compare(heat[b], heat[a]) })
	return users, others
}

// fitting returns the first benchmark, and as many more as can have a first look in so much time.
func fitting(benchmarks []*race.Benchmark, room time.Duration) (kept []*race.Benchmark) {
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
	var grounds []advice.Trial
	for _, t := range c.trials {
		if grounds = append(grounds, t.Trial); t.Verdict == compare.Improved || t.Verdict == compare.Unknown {
			what = advice.Unknown
		}
	}
	s.set(c.Group, what, advice.NoWinner, grounds...)
}

// show makes a race's rows the result's.
func (s *session) show(v variant, f advice.Finding) {
	if len(f.Rows()) > 0 {
		s.result.Raced, s.result.Rows = v.Change, f.Rows()
	}
}

func (s *session) summarise() {
	var only []string
	outcome := compare.Inconclusive
	for _, l := range s.result.Locks {
		if l.Hot && l.Advice == advice.Unknown {
			only = append(only, "--only", l.Name)
		} else if l.Hot {
			outcome = compare.Pass
		}
	}
	if len(only) > 0 {
		if s.result.Settle = s.commandFor(only...); s.Compare.Strict {
			outcome = compare.Inconclusive
		}
	}
	s.conclude(outcome, advice.Advised)
}
