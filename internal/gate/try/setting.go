package try

import (
	"context"
	"fmt"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/carry"
	"github.com/spinwright/spinwright/internal/gate/compare"
)

// raceSetting races a value of SPINWRIGHT against the one that the environment has, if any.
func (s *session) raceSetting(ctx context.Context) error {
	reads := func(tested string) bool { return s.program.TestsLink(tested, carry.Published+"/internal/tune/knobs") }
	benchmarks, err := s.benchmarks(ctx)
	if err != nil || len(benchmarks) == 0 {
		s.concludeNoBenchmark()
		return err
	}
	benchmarks = slices.DeleteFunc(benchmarks, func(b *ab.Benchmark) bool { return !reads(b.Package) })
	if len(benchmarks) == 0 {
		return fmt.Errorf("--setting would change nothing, since no benchmark here links %s; without it, probe try says which locks to swap", carry.Published)
	}
	v := &ab.Variant{Name: "SPINWRIGHT=" + s.Setting, Env: []string{"SPINWRIGHT=" + s.Setting}}
	chosen := fitting(spread(benchmarks), portion(breadthShare, s.left()))
	if len(chosen) < len(benchmarks) {
		s.suite.Warn(fmt.Sprintf("there was time for only %d of the %d benchmarks; give more --time, or a narrower --bench", len(chosen), len(benchmarks)))
	}
	f, err := s.race(ctx, v, chosen, ab.ConfirmGain, s.left())
	if err != nil {
		return err
	}
	switch s.show(v, f); f.verdict {
	case compare.Improved:
		s.conclude(compare.Pass, "use "+v.Name+": "+f.reason+", and no benchmark was shown to be slower")
	case compare.Same:
		s.conclude(compare.Pass, v.Name+" does not help: "+f.reason)
	case compare.Regressed:
		s.conclude(compare.Fail, "do not use "+v.Name+": "+f.reason)
	case compare.Broken:
		s.conclude(compare.Broken, "with "+v.Name+", "+f.reason)
	default:
		s.conclude(compare.Inconclusive, "with "+v.Name+", "+f.reason)
		s.result.Settle = s.commandFor("--setting", s.Setting)
	}
	return nil
}
