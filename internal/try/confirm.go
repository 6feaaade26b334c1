package try

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// winner returns the best type that has gained and has not been refuted, or nil.
func (c *candidate) winner() *trial {
	if i := slices.IndexFunc(c.trials, func(t *trial) bool { return t.Verdict == compare.Improved }); i >= 0 {
		return c.trials[i]
	}
	return nil
}

// confirm races the winners together with new samples, since the best of several trials is likely to have been lucky.
// While that fails, it takes one winner out and tries again. It is given the swaps that it advised before, and returns those that it does now.
func (s *session) confirm(ctx context.Context, candidates []*candidate, v survey, confirmed locks.Swaps) (locks.Swaps, error) {
	for {
		winners := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.winner() == nil || c.Fixed != nil })
		swaps := locks.Swaps{}
		for _, c := range winners {
			swaps[c.Group] = c.winner().typ
		}
		if maps.Equal(swaps, confirmed) {
			return swaps, nil
		}
		if err := s.check(ctx, winners, swaps); err != nil {
			return nil, err
		} else if len(swaps) < len(winners) {
			continue
		}
		together := winners[0].winner().variant // its binaries are there already
		if len(winners) > 1 {
			var err error
			if together, err = s.swapped(swaps); err != nil {
				return nil, err
			}
		}
		all := slices.Concat(s.relevant(v, slices.Collect(maps.Keys(swaps))...))
		limit := s.left()
		if len(openTrials(candidates)) > 0 {
			limit /= 2 // or the search for a loss in every benchmark would leave those no time
		}
		chosen := fitting(withHottest(all, winners), portion(breadthShare, limit))
		c := &contest{variant: together, benchmarks: chosen, goal: race.ConfirmGain}
		f, err := s.resume(ctx, c, limit)
		if err == nil && f.Verdict == compare.Unknown && s.left() > 0 {
			f, err = s.resume(ctx, c, s.left())
		}
		if err != nil {
			return nil, err
		}
		if f.Verdict == compare.Improved || len(confirmed) == 0 {
			s.show(together, f)
		}
		if f.Verdict == compare.Improved {
			s.accept(winners, f, len(all)-len(chosen))
			return swaps, nil
		}
		newcomers := slices.DeleteFunc(slices.Clone(winners), func(c *candidate) bool { return confirmed[c.Group] == c.winner().typ })
		if len(newcomers) == 0 { // the check has taken out one that they were confirmed with
			newcomers = winners
		}
		if err := s.refute(ctx, newcomers, len(winners) == 1, f, chosen); err != nil {
			return nil, err
		}
	}
}

// withHottest puts first the benchmarks of each winner's trial, so that none goes unconfirmed for lack of time.
func withHottest(benchmarks []*race.Benchmark, winners []*candidate) (ordered []*race.Benchmark) {
	var all []*race.Benchmark
	for _, c := range winners {
		all = append(all, c.winner().benchmarks...)
	}
	for _, b := range append(all, benchmarks...) {
		if !slices.ContainsFunc(ordered, func(other *race.Benchmark) bool { return other.Benchmark == b.Benchmark }) {
			ordered = append(ordered, b)
		}
	}
	return ordered
}

func (s *session) accept(winners []*candidate, together advice.Finding, leftOut int) {
	for _, c := range winners {
		own, why := c.winner().Trial, advice.ConfirmedWithOthers
		if len(winners) == 1 {
			own.Finding, why = together, advice.Confirmed // the same swap, without the luck of having been chosen
		}
		s.set(c.Group, own.Type, why, own)
		for _, l := range c.Locks {
			s.listed[l].Gain = advice.GainOf(own.Row)
		}
	}
	if open := together.Race.Where(func(r *compare.Row) bool { return r.Decides() && r.Open() }); len(open) > 0 {
		s.result.Unsure = slices.MinFunc(open, func(a, b *compare.Row) int { return cmp.Compare(a.Gain().Lo, b.Gain().Lo) })
	}
	if leftOut > 0 {
		s.warn(notice.Notice{Kind: notice.Unchecked, Count: leftOut})
	}
}

// refute takes out one winner. If a benchmark was slower, that is the first with which alone it is slower too.
// Otherwise it is the least hot.
func (s *session) refute(ctx context.Context, winners []*candidate, wasAlone bool, together advice.Finding, benchmarks []*race.Benchmark) error {
	out := winners[len(winners)-1]
	f := out.winner().Finding
	f.Verdict, f.Recheck = compare.Unknown, &together
	switch {
	case wasAlone && (together.Verdict != compare.Unknown || together.Basis == advice.SmallGain || f.Row == nil):
		f = together
	case isLoss(together) && together.Row != nil:
		atFault := slices.DeleteFunc(slices.Clone(benchmarks), func(b *race.Benchmark) bool {
			return b.Package != together.Row.Package || b.Name != together.Row.Benchmark
		})
		for _, c := range slices.Backward(winners) {
			// Half of the time stays for the next confirmation.
			alone, err := s.race(ctx, c.winner().variant, atFault, race.FindLoss, s.left()/time.Duration(2*len(winners)))
			if err != nil {
				return err
			}
			if isLoss(alone) {
				out, f = c, alone
				break
			}
		}
	}
	t := out.winner()
	t.Forget()
	t.Finding, t.isRefuted = f, true
	s.adviseWithoutWinner(out)
	return nil
}
