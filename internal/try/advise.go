package try

import (
	"context"
	"runtime"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
)

// A survey is what there is to go by.
type survey struct {
	benchmarks []*race.Benchmark
	hot        ranking // which says what is hot
	raced      ranking // of the benchmarks; it is the same, unless the user brought profiles
}

func (s *session) advise(ctx context.Context) error {
	s.listLocks()
	v, err := s.survey(ctx)
	switch {
	case err != nil:
		return err
	case len(v.hot) == 0 && len(v.benchmarks) == 0 && len(s.program.Locks) == 0:
		return s.concludeNoLocks(ctx, advice.NoLocks)
	case len(v.hot) == 0 && len(v.benchmarks) == 0:
		s.conclude(compare.Inconclusive, advice.NoBenchmark)
		return nil
	}
	if err := s.noteSpots(ctx, v.hot); err != nil {
		return err
	}
	candidates := s.choose(v.hot)
	if len(s.result.Others) == 0 && !slices.ContainsFunc(s.result.Locks, func(l *advice.Lock) bool { return l.Hot }) {
		s.concludeNoContention(v)
		return nil
	}
	if len(s.Profiles) > 0 && len(candidates) > 0 {
		if err := s.findRaces(ctx, &v, candidates); err != nil {
			return err
		}
	}
	swaps, err := s.decide(ctx, candidates, v)
	if err != nil {
		return err
	}
	s.summarise()
	return s.makePatch(ctx, swaps)
}

// survey finds what is hot, in the user's profiles, or else under the load, or else in the benchmarks.
func (s *session) survey(ctx context.Context) (v survey, err error) {
	s.result.HasConcurrent = s.program.HasConcurrentBenchmark()
	switch {
	case len(s.Profiles) > 0:
		s.result.Source = advice.Profiles
		v.hot, err = s.placeProfiles()
		return v, err
	case s.Load != nil:
		s.result.Source = advice.Load
	}
	v.benchmarks, v.raced, err = s.subjects(ctx)
	v.hot = v.raced
	return v, err
}

// subjects returns what can be raced, and its profiles.
func (s *session) subjects(ctx context.Context) (benchmarks []*race.Benchmark, r ranking, err error) {
	if s.Load != nil {
		load, r, err := s.firstRun(ctx)
		return []*race.Benchmark{load}, r, err
	}
	if benchmarks, err = s.benchmarks(ctx); err == nil && len(benchmarks) > 0 {
		r, err = s.rank(ctx, benchmarks)
	}
	return benchmarks, r, err
}

// findRaces is for locks that the user's profiles have chosen.
func (s *session) findRaces(ctx context.Context, v *survey, candidates []*candidate) (err error) {
	v.benchmarks, v.raced, err = s.subjects(ctx)
	if err != nil && s.Load == nil && ctx.Err() == nil { // the profiles are an answer without the benchmarks
		s.warn(notice.Notice{Kind: notice.Worded, Detail: err.Error()})
		return nil
	}
	for _, c := range candidates {
		_, hot := v.raced.of(c.Group)
		c.isCold = !hot && s.Load == nil
	}
	return err
}

func (s *session) concludeNoContention(v survey) {
	for _, g := range s.program.Groups {
		if _, hot := v.hot.of(g); !hot {
			s.set(g, advice.Unknown, advice.NothingHot)
		}
	}
	s.result.Benchmarks, s.result.Profiled, s.result.OneCPU = len(v.benchmarks), len(v.hot), runtime.GOMAXPROCS(0) == 1
	for _, p := range v.hot {
		if p.seemsConcurrent || p.IsConcurrent() {
			s.result.Concurrent++
		}
	}
	if len(v.hot) < len(v.benchmarks) {
		s.result.Settle = s.commandFor()
	}
	s.conclude(compare.Inconclusive, advice.NoContention)
}

func (s *session) summarise() {
	var only []string
	hasAnswer := len(s.result.Others) > 0 && s.needed == 0
	for _, l := range s.result.Locks {
		switch {
		case !l.Hot:
		case l.Advice != advice.Unknown, l.Why == advice.NothingToRace, l.Why == advice.ColdInBenchmarks:
			hasAnswer = true
		default:
			only = append(only, "--only", l.Name)
		}
	}
	if len(only) > 0 {
		s.result.Settle = s.commandFor(only...)
	}
	if s.conclude(compare.Inconclusive, advice.Advised); hasAnswer && (len(only) == 0 || !s.Compare.Strict) {
		s.result.Outcome = compare.Pass
	}
}
