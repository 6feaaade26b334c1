package try

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/carry/recorder"
	"github.com/spinwright/spinwright/internal/try/heat"
	"github.com/spinwright/spinwright/internal/try/locks"
)

const (
	// rankingShare of --time is the most that profiles get, or searchShare while they have found nothing hot.
	// Of that, surveyShare may go in first looks before any benchmark has a closer one.
	rankingShare, searchShare, surveyShare = 0.35, 0.7, 0.2
	// A first look has a few dozen ticks of the CPU profiler on two CPUs, and a closer one about a hundred.
	firstLook, closerLook = 150 * time.Millisecond, 400 * time.Millisecond
	// Two CPUs can be far apart or near, and one may be away for a while. So many closer looks meet more than one such spell.
	looksIfHot, looksIfCold = 3, 5
)

// A profiled is a load, and what its profiles say.
type profiled struct {
	*heat.Evidence
	heat      heat.Heat
	benchmark *race.Benchmark // nil for the user's own profiles

	seemsConcurrent bool // by its source
	looks           int  // the first, and the closer ones
	failed          bool
}

// A ranking is the loads that were profiled.
type ranking []*profiled

// of returns a group's parts in all loads together, and whether it is hot in any.
func (r ranking) of(g *locks.Group) (sum float64, hot bool) {
	for _, p := range r {
		part, _ := p.heat.Of(g)
		sum, hot = sum+part, hot || part >= heat.Hot
	}
	return sum, hot
}

// in returns a benchmark's heat, or nil.
func (r ranking) in(b *race.Benchmark) heat.Heat {
	if i := slices.IndexFunc(r, func(p *profiled) bool { return p.benchmark == b }); i >= 0 {
		return r[i].heat
	}
	return nil
}

// hottest returns the load in which a spot is. There must be one.
func (r ranking) hottest(spot heat.Spot) *profiled {
	return slices.MaxFunc(r, func(a, b *profiled) int { return cmp.Compare(a.heat[spot].Sum(), b.heat[spot].Sum()) })
}

// hottestPart is that of the hottest spot which a user could change.
func hottestPart(h heat.Heat) (most float64) {
	for spot, part := range h {
		if !spot.InTests() && (spot.Kind != heat.Plain || part.Sum() >= plainHot) {
			most = max(most, part.Sum())
		}
	}
	return most
}

func (p *profiled) hasHotSpot() bool { return hottestPart(p.heat) >= heat.Hot }

// promise says how much another look is worth, as the part that it may find or bear out. It is zero if none is needed.
func (p *profiled) promise(isSurveying bool) float64 {
	// These stand for the parts of which nothing has been seen.
	const ofConcurrent, ofCold, ofSerial = 0.05, 0.02, 0.005
	closer := p.looks - 1
	switch {
	case p.looks == 0 && p.seemsConcurrent && isSurveying:
		return math.Inf(1)
	case p.looks == 0 && p.seemsConcurrent:
		return ofConcurrent
	case p.looks == 0:
		return ofSerial
	case p.failed, !p.seemsConcurrent && !p.IsConcurrent(), closer >= looksIfCold, closer >= looksIfHot && p.hasHotSpot():
		return 0
	case closer == 0:
		return max(hottestPart(p.Heat(false)), ofCold) // any fast path may be stalling
	}
	return max(hottestPart(p.heat), ofCold) / float64(p.looks)
}

// rank gives each look to the benchmark that promises most.
func (s *session) rank(ctx context.Context, benchmarks []*race.Benchmark) (r ranking, _ error) {
	s.Step(notice.Notice{Kind: notice.Ranking, Count: len(s.program.Locks), Of: len(benchmarks)})
	for _, b := range spread(benchmarks) {
		p := &profiled{Evidence: heat.New(s.program), benchmark: b, seemsConcurrent: s.program.Concurrent(b.Package)[b.Function()]}
		p.CountsCPUs = s.program.Using(b.Package, "GOMAXPROCS")[b.Function()]
		r = append(r, p)
	}
	for start := s.spent; ctx.Err() == nil; {
		share, isSurveying := searchShare, s.spent-start < portion(surveyShare, s.Time)
		if len(s.only) > 0 || slices.ContainsFunc(r, (*profiled).hasHotSpot) {
			share = rankingShare
		}
		p := slices.MaxFunc(r, func(a, b *profiled) int { return cmp.Compare(a.promise(isSurveying), b.promise(isSurveying)) })
		if p.promise(isSurveying) == 0 || s.spent-start >= portion(share, s.Time) {
			break
		}
		if p.looks++; p.looks > 1 {
			p.failed = s.lookCloser(ctx, p) != nil // what has been seen still holds
		} else if _, err := s.profile(ctx, p, firstLook, true); err != nil {
			p.failed = true
			s.warn(notice.Notice{Kind: notice.NotProfiled, Name: p.benchmark.Name, Place: p.benchmark.Package, Detail: err.Error()})
		}
	}
	// Serial ones seldom have anything to show, so they are worth a warning only if nothing else had.
	if slices.ContainsFunc(r, func(p *profiled) bool {
		return p.looks == 0 && (p.seemsConcurrent || !slices.ContainsFunc(r, (*profiled).hasHotSpot))
	}) {
		s.warn(notice.Notice{Kind: notice.FewProfiled, Count: len(r.seen()), Of: len(r)})
	}
	return r.seen(), ctx.Err()
}

func (r ranking) seen() ranking {
	return slices.DeleteFunc(slices.Clone(r), func(p *profiled) bool { return p.heat == nil })
}

// lookCloser runs a benchmark on all CPUs, and then on one. Neither has a fixed count, which would distort RunParallel.
func (s *session) lookCloser(ctx context.Context, p *profiled) error {
	onAll, err := s.profile(ctx, p, closerLook, true)
	if err != nil || onAll.Iterations == 0 || !p.MayStall() {
		return err
	}
	if onOne, err := s.profile(ctx, p, closerLook, false); err == nil && onOne.Iterations > 0 { // it may need its CPUs
		p.AddPair(onAll, onOne)
		p.heat = p.Heat(true)
	}
	return nil
}

// profile runs a benchmark of the plain build. A run on all CPUs goes into the evidence.
func (s *session) profile(ctx context.Context, p *profiled, length time.Duration, onAll bool) (run heat.Run, _ error) {
	b := p.benchmark
	s.Progress(b.Name, s.spent)
	r := race.Request{Benchmark: b, Layout: gobuild.Plain, Benchtime: cmp.Or(s.builder.Benchtime, length.String())}
	r.Flags = []string{fmt.Sprint("-test.blockprofilerate=", recorder.BlockRate), "-test.mutexprofilefraction=1"}
	if !onAll {
		r.Flags, r.Benchmark = append(r.Flags, "-test.cpu=1"), new(*b)
		r.Seen[gobuild.Old].Results = []string{b.Name} // with no number of CPUs
	}
	// Package testing sets it up again for each count that it tries, of which there are about six.
	seen, began := b.Seen[gobuild.Old], time.Now()
	limit := max(time.Second+10*(seen.Wall+closerLook*time.Duration(len(seen.Results))), s.Time/25)
	sample, profiles, err := s.binaries.Profile(ctx, r, limit, "block", "mutex", "cpu")
	took := time.Since(began)
	if s.spent += took; err != nil {
		return run, err
	}
	if onAll {
		for _, one := range profiles {
			p.Add(one, took)
		}
		p.heat = p.Heat(true)
	}
	if run.CPU = profiles[2]; sample != nil {
		run.Iterations, run.Seconds = sample.Iterations(), sample.Total()
	}
	return run, nil
}

// spread orders benchmarks so that each function has one of its sub-benchmarks before any has two.
// Within each turn, the quickest come first.
func spread(benchmarks []*race.Benchmark) []*race.Benchmark {
	count, turn := map[string]int{}, map[*race.Benchmark]int{}
	for _, b := range benchmarks {
		turn[b] = count[b.Package+b.Function()]
		count[b.Package+b.Function()]++
	}
	return slices.SortedStableFunc(slices.Values(benchmarks), func(a, b *race.Benchmark) int {
		return cmp.Or(turn[a]-turn[b], cmp.Compare(a.Need(), b.Need()))
	})
}
