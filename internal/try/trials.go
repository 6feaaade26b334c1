package try

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/heat"
	"github.com/spinwright/spinwright/internal/try/locks"
)

const (
	// trialShare of the time that ranking leaves is for the locks one by one. The rest is for the winners together.
	trialShare = 0.6
	// breadthShare of a confirmation may go in first looks, since a loss can be in any benchmark. A gain of a tenth needs the rest.
	breadthShare = 0.4
	// With less than this for each lock, a trial could show nothing but a very large gain.
	timePerLock = 30 * time.Second
	// leastLocks are tried at once however short the time is. The others wait for what those leave.
	leastLocks = 3
	// A trial is open while any of its benchmarks is, and the confirmation has them all. So it has only the hottest,
	// and of those only as many as can have a first look in this share of the time.
	mostBenchmarks, firstLookShare = 3, 0.1
	// The last share of the time is too little to confirm a winner in, so it all goes to ruling gains out.
	lastShare = 0.1
)

// A candidate is a group of locks that is tried.
type candidate struct {
	*locks.Group
	heat   float64
	types  []locks.Type // the one that its profiles suggest comes first
	trials []*trial     // the best first
	// isCold is set if it is hot in the user's profiles, and in no benchmark. No gain there then says nothing.
	isCold bool
}

// A trial is one type for a candidate.
type trial struct {
	advice.Trial
	typ locks.Type
	*contest
	first     advice.Finding // before any confirmation
	isChecked bool           // by the compiler and the tests
	isRefuted bool
}

// isOpen reports whether more time could decide it.
func (t *trial) isOpen() bool {
	return t.Verdict == compare.Unknown && !t.isRefuted && t.Basis != advice.NotLinked && !t.isExhausted
}

// choose returns the groups to try, the hottest first, and advises on the others.
func (s *session) choose(r ranking) (candidates []*candidate) {
	for _, g := range s.program.Groups {
		sum, hot := r.of(g)
		// A lock in a test file is a benchmark's own yardstick, and no program gains by a swap.
		chosen := hot && !g.InTests() && len(s.only) == 0 || slices.Contains(s.only, g)
		switch {
		case chosen:
			s.set(g, advice.Unknown, advice.NotTried)
		case hot && g.InTests():
			s.set(g, advice.Keep, advice.OnlyInTests)
		case hot:
			s.set(g, advice.Unknown, advice.NotNamed)
		default:
			s.set(g, advice.Keep, advice.Cold)
		}
		if !chosen {
			continue
		}
		if c := s.newCandidate(g, sum, r); g.Fixed == nil {
			candidates = append(candidates, c)
		}
	}
	slices.SortStableFunc(candidates, func(a, b *candidate) int { return cmp.Compare(b.heat, a.heat) })
	return candidates
}

// newCandidate also notes what the profiles say of a hot group's locks.
func (s *session) newCandidate(g *locks.Group, sum float64, r ranking) *candidate {
	c := &candidate{Group: g, heat: sum, types: typesFor(s.library, g.Kind)}
	for _, l := range g.Locks {
		if s.listed[l].Hot = true; len(r) == 0 {
			continue
		}
		at := heat.Spot{Lock: l}
		in := r.hottest(at)
		if part := in.heat[at]; part.Waits >= heat.Hot {
			s.listed[l].Hold = in.HoldOf(l)
		} else {
			s.listed[l].Stalls = part.Stalls >= heat.Hot && !part.Inferred
		}
		if s.listed[l].Inferred = in.heat[at].Inferred; in.IsReadMostly(l) {
			c.types = typesFor(s.library, g.Kind)
			slices.Reverse(c.types)
		}
	}
	for _, l := range g.Locks {
		if g.Fixed == nil {
			s.listed[l].WorthTrying = c.types[0].String()
		}
	}
	return c
}

// decide goes on until each candidate has its advice, or the time is up. It returns the swaps that it advises.
func (s *session) decide(ctx context.Context, candidates []*candidate, v survey) (swaps locks.Swaps, err error) {
	if len(v.benchmarks) == 0 {
		for _, c := range candidates {
			s.set(c.Group, advice.Unknown, advice.NothingToRace)
		}
		return nil, nil
	}
	var tried []*candidate
	for waiting := candidates; len(tried) == 0 || s.left() > 0; {
		if len(openTrials(tried)) == 0 {
			n, skipsTrial := s.admit(waiting, v, len(tried) == 0)
			if n == 0 || skipsTrial && len(swaps) > 0 { // it would be confirmed by the gain of the others
				break
			}
			if err := s.planTrials(waiting[:n], v, skipsTrial); err != nil {
				return nil, err
			}
			tried, waiting = append(tried, waiting[:n]...), waiting[n:]
			for _, c := range waiting {
				s.set(c.Group, advice.Unknown, advice.CrowdedOut)
			}
		}
		if err := s.runTrials(ctx, tried); err != nil {
			return nil, err
		}
		if swaps, err = s.confirm(ctx, tried, v, swaps); err != nil {
			return nil, err
		}
	}
	return swaps, nil
}

// admit returns how many of the hottest candidates to try next. If there is time for only one race, of one
// type, that is chosen from no others. So it skips its trial, and the race that confirms it is enough.
func (s *session) admit(waiting []*candidate, v survey, isFirst bool) (n int, skipsTrial bool) {
	switch {
	case len(waiting) == 0, !isFirst && s.left() < portion(lastShare, s.Time):
		return 0, false
	case s.Load == nil && len(s.only) > 0:
		return len(waiting), false
	case s.Load == nil:
		return min(len(waiting), max(leastLocks, int(s.left()/timePerLock))), false
	}
	// A trial gets a share of a share of the time, and needs more than the fewest rounds.
	const racesPerTrial = 3
	races, wanted := s.affordableRaces(v.benchmarks[0], isFirst), 0
	for _, c := range waiting {
		wanted += len(c.types)
	}
	if wanted > 1 && races >= racesPerTrial*wanted {
		return len(waiting), false
	}
	return min(max(races, 0), 1), true
}

// planTrials gives each candidate one for each of its types, or only for the first if it skips that.
func (s *session) planTrials(candidates []*candidate, v survey, skipsTrial bool) error {
	for _, c := range candidates {
		// All its types run the same benchmarks, so that they can be ranked.
		hottest := s.hottest(v, c.Group)
		for _, typ := range c.types {
			swapped, err := s.swapped(locks.Swaps{c.Group: typ})
			if err != nil {
				return err
			}
			t := &trial{Trial: advice.Trial{Type: typ.String()}, typ: typ, contest: &contest{variant: swapped, benchmarks: hopeful(hottest...), goal: race.FindEither}}
			c.trials = append(c.trials, t)
			if t.Verdict, t.Basis = compare.Unknown, advice.NoTime; skipsTrial {
				t.Verdict = compare.Improved
				break
			}
		}
	}
	return nil
}

// openTrials returns those of the candidates that have no winner, and the heat of each one's.
func openTrials(candidates []*candidate) map[*trial]float64 {
	open := map[*trial]float64{}
	for _, c := range candidates {
		for _, t := range c.trials {
			if t.isOpen() && c.winner() == nil && c.Fixed == nil {
				open[t] = max(c.heat, heat.Hot)
			}
		}
	}
	return open
}

// runTrials shares some of the time among the open trials, by their heat. What one does not need goes to those after it.
func (s *session) runTrials(ctx context.Context, candidates []*candidate) error {
	open, stopAt := openTrials(candidates), s.spent+portion(trialShare, s.left())
	if s.left() < portion(lastShare, s.Time) {
		stopAt = s.Time
	}
	var weights float64
	for _, weight := range open {
		weights += weight
	}
	for _, c := range candidates {
		for _, t := range c.trials {
			if open[t] == 0 {
				continue
			}
			f, err := s.resume(ctx, t.contest, portion(min(1, open[t]/weights), stopAt-s.spent))
			if err != nil {
				return err
			}
			if t.Finding, t.first, weights = f, f, weights-open[t]; t.Verdict != compare.Improved && !t.isOpen() {
				t.Forget()
			}
		}
		if slices.ContainsFunc(c.trials, func(t *trial) bool { return open[t] > 0 }) {
			slices.SortStableFunc(c.trials, func(a, b *trial) int { return bestFirst(a.Finding, b.Finding) })
			s.adviseWithoutWinner(c)
		}
	}
	if len(candidates) > 0 && !slices.ContainsFunc(s.result.Locks, (*advice.Lock).Switches) {
		s.show(candidates[0].trials[0].variant, candidates[0].trials[0].Finding)
	}
	return nil
}

// hottest returns the few benchmarks in which a group is. If it is hot in none, they are some that use it.
func (s *session) hottest(v survey, g *locks.Group) []*race.Benchmark {
	users, _ := s.relevant(v, g)
	hot := slices.DeleteFunc(slices.Clone(users), func(b *race.Benchmark) bool {
		part, _ := v.raced.in(b).Of(g)
		return part < heat.Hot
	})
	if len(hot) > 0 {
		users = hot[:min(len(hot), mostBenchmarks)]
	}
	return fitting(users, portion(firstLookShare, s.left()))
}

// relevant returns the benchmarks that were seen to use some groups, the hottest first, and the
// others that link them. If none was seen to, they are all in the first list.
func (s *session) relevant(v survey, groups ...*locks.Group) (users, others []*race.Benchmark) {
	if s.Load != nil {
		return v.benchmarks, nil
	}
	parts := map[*race.Benchmark]float64{}
	for _, b := range spread(v.benchmarks) {
		var used bool
		for _, g := range groups {
			part, seen := v.raced.in(b).Of(g)
			parts[b], used = max(parts[b], part), used || seen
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
	slices.SortStableFunc(users, func(a, b *race.Benchmark) int { return cmp.Compare(parts[b], parts[a]) })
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
	what, why := advice.Keep, advice.NoWinner
	var firsts, grounds []advice.Trial
	for _, t := range c.trials {
		if grounds = append(grounds, t.Trial); t.first.Verdict != "" {
			firsts = append(firsts, advice.Trial{Type: t.Type, Finding: t.first})
		}
		if t.Verdict == compare.Improved || t.Verdict == compare.Unknown && t.Basis != advice.SmallGain {
			what = advice.Unknown
		}
	}
	if c.isCold && c.winner() == nil {
		what, why = advice.Unknown, advice.ColdInBenchmarks
	}
	s.set(c.Group, what, why, grounds...)
	for _, l := range c.Locks {
		s.listed[l].Trials = firsts
	}
}

// show makes a race's rows the result's.
func (s *session) show(v variant, f advice.Finding) {
	if len(f.Rows()) > 0 {
		s.result.Raced, s.result.Rows = v.Change, f.Rows()
	}
}
