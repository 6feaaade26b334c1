package try

import (
	"cmp"
	"context"
	"fmt"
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
	// Looking again at what seems hot comes on top.
	rankingShare, searchShare, recheckShare = 0.25, 0.7, 0.1
	// A first look is a few ticks of the CPU profiler at least. A closer one has a hundred on two CPUs.
	shortestLook, closerLook = 100 * time.Millisecond, 400 * time.Millisecond
	// Two CPUs can be far apart or near, and one may be away for a while. So many looks meet more than one such spell.
	looksIfHot, looksIfCold = 3, 5
)

// A profiled is a load, and what its profiles say.
type profiled struct {
	*heat.Evidence
	heat      heat.Heat
	benchmark *race.Benchmark // nil for the user's own profiles

	looks int // closer ones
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
func (p *profiled) hottestPart() (most float64) {
	for spot, part := range p.heat {
		if !spot.InTests() && (spot.Kind != heat.Plain || part.Sum() >= plainHot) {
			most = max(most, part.Sum())
		}
	}
	return most
}

func (p *profiled) hasHotSpot() bool { return p.hottestPart() >= heat.Hot }

// rank looks at as many benchmarks as there is time for, and then more closely at those that are concurrent.
func (s *session) rank(ctx context.Context, benchmarks []*race.Benchmark) (r ranking, _ error) {
	s.Step(notice.Notice{Kind: notice.Ranking, Count: len(s.program.Locks), Of: len(benchmarks)})
	start := s.spent
	hasTime := func() bool {
		share := searchShare
		if len(s.only) > 0 || slices.ContainsFunc(r, (*profiled).hasHotSpot) {
			share = rankingShare
		}
		return ctx.Err() == nil && s.spent-start < portion(share, s.Time)
	}
	const runsEach = 8 // of a first look's length, which leaves most of the time to closer ones
	length := min(max(portion(rankingShare, s.Time)/time.Duration(runsEach*len(benchmarks)), shortestLook), closerLook)
	for i, b := range s.concurrentFirst(spread(benchmarks)) {
		if !hasTime() {
			s.warn(notice.Notice{Kind: notice.FewProfiled, Count: i, Of: len(benchmarks)})
			break
		}
		p := &profiled{Evidence: heat.New(s.program), benchmark: b}
		var err error
		if s.program.Concurrent(b.Package)[b.Function()] {
			err = s.lookCloser(ctx, p)
		} else {
			_, err = s.profile(ctx, p, length, true)
		}
		if err != nil {
			s.warn(notice.Notice{Kind: notice.NotProfiled, Name: b.Name, Place: b.Package, Detail: err.Error()})
		} else {
			r = append(r, p)
		}
	}
	// What seems hot is looked at again first, and has time of its own, since advice will rest on it.
	stopAt := s.spent + portion(recheckShare, s.Time)
	for _, p := range slices.SortedStableFunc(slices.Values(r), func(a, b *profiled) int { return cmp.Compare(b.hottestPart(), a.hottestPart()) }) {
		for p.hasHotSpot() && p.looks < looksIfHot && s.spent < stopAt {
			_ = s.lookCloser(ctx, p) // what has been seen still holds
		}
	}
	for range looksIfCold {
		for _, p := range r {
			if p.IsConcurrent() && p.looks < looksIfCold && !p.hasHotSpot() && hasTime() {
				_ = s.lookCloser(ctx, p) // likewise
			}
		}
	}
	return r, ctx.Err()
}

// lookCloser runs a benchmark on all CPUs, and then on one. Neither has a fixed count, which would distort RunParallel.
func (s *session) lookCloser(ctx context.Context, p *profiled) error {
	p.looks++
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

// concurrentFirst goes by the source, and otherwise keeps the order.
func (s *session) concurrentFirst(benchmarks []*race.Benchmark) []*race.Benchmark {
	var first, last []*race.Benchmark
	for _, b := range benchmarks {
		if s.program.Concurrent(b.Package)[b.Function()] {
			first = append(first, b)
		} else {
			last = append(last, b)
		}
	}
	return append(first, last...)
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
