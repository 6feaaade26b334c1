package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/locks"
)

// winner returns the best type that has gained and has not been refuted, or nil.
func (c *candidate) winner() *trial {
	if i := slices.IndexFunc(c.trials, func(t *trial) bool { return t.verdict == compare.Improved }); i >= 0 {
		return c.trials[i]
	}
	return nil
}

// confirm races the winners together with new samples, since the best of several trials is likely to have been lucky.
// While that fails, it takes one winner out and tries again. It returns the swaps that it advises.
func (s *session) confirm(ctx context.Context, candidates []*candidate, benchmarks []*ab.Benchmark, r ranking) (locks.Swaps, error) {
	for {
		winners := slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return c.winner() == nil || c.Fixed != "" })
		if len(winners) == 0 {
			return locks.Swaps{}, nil
		}
		swaps := locks.Swaps{}
		for _, c := range winners {
			swaps[c.Group] = c.winner().Type
		}
		if err := s.keepBuildable(ctx, swaps); err != nil {
			return nil, err
		} else if len(swaps) < len(winners) {
			continue
		}
		v := winners[0].winner().variant // its binaries are there already
		if len(winners) > 1 {
			v = s.variant(swaps)
		}
		all := slices.Concat(s.relevant(benchmarks, r, slices.Collect(maps.Keys(swaps))...))
		chosen := fitting(withHottest(all, winners, r), portion(breadthShare, s.left()))
		f, err := s.race(ctx, v, chosen, ab.ConfirmGain, s.left())
		if err != nil {
			return nil, err
		}
		if s.show(v, f); f.verdict == compare.Improved {
			s.accept(winners, f, len(all)-len(chosen))
			return swaps, nil
		}
		if err := s.refute(ctx, winners, f, chosen); err != nil {
			return nil, err
		}
	}
}

// withHottest moves each winner's hottest benchmark to the front, so that none goes unconfirmed for lack of time.
func withHottest(benchmarks []*ab.Benchmark, winners []*candidate, r ranking) []*ab.Benchmark {
	for _, c := range slices.Backward(winners) {
		if len(benchmarks) > 0 {
			hottest := slices.MaxFunc(benchmarks, func(a, b *ab.Benchmark) int {
				one, _ := r[a].of(c.Group)
				other, _ := r[b].of(c.Group)
				return cmp.Compare(one, other)
			})
			others := slices.DeleteFunc(slices.Clone(benchmarks), func(b *ab.Benchmark) bool { return b == hottest })
			benchmarks = append([]*ab.Benchmark{hottest}, others...)
		}
	}
	return benchmarks
}

func (s *session) accept(winners []*candidate, together finding, leftOut int) {
	for _, c := range winners {
		own := c.winner().finding
		own.reason = "alone, " + own.reason
		if len(winners) == 1 {
			own = together // the same swap, without the luck of having been chosen
		}
		s.set(c.Group, c.winner().String(), own.reason)
		for _, l := range c.Locks {
			s.listed[l].Gain = gainOf(own.row)
		}
	}
	var worst *compare.Row
	var worstLeast float64
	for _, row := range together.rows {
		if _, least, _ := row.SpeedUp(); row.Decides() && row.Verdict == compare.Unknown && (worst == nil || least < worstLeast) {
			worst, worstLeast = row, least
		}
	}
	if worst != nil {
		s.suite.Warn("no benchmark was shown to be slower, but a loss is not ruled out everywhere: " + describe(worst))
	}
	if leftOut > 0 {
		s.suite.Warn(fmt.Sprintf("there was no time to check the advice on %s; give more --time", compare.Count(leftOut, "more benchmark")))
	}
}

// refute takes out one winner. If a benchmark was slower, that is the first with which alone it is slower too.
// Otherwise it is the least hot.
func (s *session) refute(ctx context.Context, winners []*candidate, together finding, benchmarks []*ab.Benchmark) error {
	out := winners[len(winners)-1]
	f := finding{verdict: compare.Unknown, reason: out.winner().reason + ", but in the race to confirm that, " + together.reason}
	switch {
	case len(winners) == 1 && together.verdict != compare.Unknown:
		f = together
	case together.isLoss() && together.row != nil:
		atFault := slices.DeleteFunc(slices.Clone(benchmarks), func(b *ab.Benchmark) bool { return !b.Has(together.row) })
		for _, c := range slices.Backward(winners) {
			// Half of the time stays for the next confirmation.
			alone, err := s.race(ctx, c.winner().variant, atFault, ab.FindLoss, s.left()/time.Duration(2*len(winners)))
			if err != nil {
				return err
			}
			if alone.isLoss() {
				out, f = c, alone
				break
			}
		}
	}
	t := out.winner()
	s.suite.Forget(t.variant)
	t.finding = f
	s.adviseWithoutWinner(out)
	return nil
}

// keepBuildable takes out of swaps, and fixes, each group with which some package of the module would no longer compile.
// Package locks has seen to nearly all of them; it cannot see into cgo, or what depends on a lock's size.
func (s *session) keepBuildable(ctx context.Context, swaps locks.Swaps) error {
	groups := slices.DeleteFunc(slices.Clone(s.program.Groups), func(g *locks.Group) bool { return swaps[g] == locks.Type{} })
	users := s.program.Users(groups)
	if len(users) == 0 {
		return nil
	}
	var before map[string]string
	good := locks.Swaps{}
	var bisect func(groups []*locks.Group) error
	bisect = func(groups []*locks.Group) error {
		next := maps.Clone(good)
		for _, g := range groups {
			next[g] = swaps[g]
		}
		failures, err := s.suite.Compile(ctx, s.variant(next), users)
		if err == nil && len(failures) > 0 && before == nil {
			before, err = s.suite.Compile(ctx, new(ab.Variant), users)
		}
		maps.DeleteFunc(failures, func(path, _ string) bool { return before[path] != "" })
		switch {
		case err != nil:
			return err
		case len(failures) == 0:
			good = next
		case len(groups) == 1:
			first := slices.Min(slices.Collect(maps.Keys(failures)))
			groups[0].Fixed = "it would not compile: " + strings.Join(strings.Fields(failures[first]), " ")
			delete(swaps, groups[0])
		default:
			if err := bisect(groups[:len(groups)/2]); err != nil {
				return err
			}
			return bisect(groups[len(groups)/2:])
		}
		return nil
	}
	defer s.noteFixed()
	return bisect(groups)
}
