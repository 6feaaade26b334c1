package try

import (
	"context"
	"fmt"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/carry"
)

// raceSetting races a value of SPINWRIGHT against the one that the environment has, if any.
func (s *session) raceSetting(ctx context.Context) error {
	reads := func(tested string) bool { return s.program.TestsLink(tested, carry.Published+"/internal/tune/knobs") }
	benchmarks, err := s.benchmarks(ctx)
	if err != nil || len(benchmarks) == 0 {
		s.conclude(compare.Inconclusive, advice.NoBenchmark)
		return err
	}
	benchmarks = slices.DeleteFunc(benchmarks, func(b *race.Benchmark) bool { return !reads(b.Package) })
	if len(benchmarks) == 0 {
		return fmt.Errorf("--setting would change nothing, since no benchmark here links %s; without it, probe try says which locks to swap", carry.Published)
	}
	module, err := s.plain.With(gobuild.Variant{Env: []string{"SPINWRIGHT=" + s.Setting}})
	if err != nil {
		return err
	}
	chosen := fitting(spread(benchmarks), portion(breadthShare, s.left()))
	if len(chosen) < len(benchmarks) {
		s.warn(notice.Notice{Kind: notice.FewRaced, Count: len(chosen), Of: len(benchmarks)})
	}
	s.result.Raced = notice.Change{Setting: s.Setting}
	if s.result.Setting, err = s.race(ctx, variant{s.result.Raced, module}, hopeful(chosen...), race.ConfirmGain, s.left()); err != nil {
		return err
	}
	outcomes := map[compare.Verdict]compare.Outcome{
		compare.Improved: compare.Pass, compare.Same: compare.Pass, compare.Regressed: compare.Fail, advice.Broken: compare.Broken, compare.Unknown: compare.Inconclusive,
	}
	s.conclude(outcomes[s.result.Setting.Verdict], advice.SettingRaced)
	if s.result.Rows = s.result.Setting.Rows(); s.result.Outcome == compare.Inconclusive {
		s.result.Settle = s.commandFor("--setting", s.Setting)
	}
	return nil
}
