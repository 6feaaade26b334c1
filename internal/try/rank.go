package try

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/locks"
)

const (
	// hotPart of a benchmark's time, spent in waiting for one lock, makes that lock hot. With
	// less, no swap could reach the default threshold.
	hotPart = 0.03
	// rankingShare of --time is the most that profiles get, or searchShare while they have found no hot lock.
	rankingShare, searchShare = 0.25, 0.6
	// A profile is no shorter than a few ticks of the CPU profiler, and a longer one would rank no differently.
	shortestProfile, longestProfile = 100 * time.Millisecond, 500 * time.Millisecond
)

// waits has seconds, by lock. The key nil stands for the locks of other modules.
type waits map[*locks.Lock]float64

// heat has the part of one benchmark's time that went in waiting, for each lock that it was seen to use.
type heat waits

// A ranking is the heat of each benchmark that was profiled.
type ranking map[*race.Benchmark]heat

// of returns a group's part, and whether the benchmark was seen to use it.
func (h heat) of(g *locks.Group) (part float64, used bool) {
	for _, l := range g.Locks {
		more, seen := h[l]
		part, used = part+more, used || seen
	}
	return part, used
}

// of returns a group's parts in all benchmarks together, and whether it is hot in any.
func (r ranking) of(g *locks.Group) (sum float64, hot bool) {
	for _, h := range r {
		part, _ := h.of(g)
		sum, hot = sum+part, hot || part >= hotPart
	}
	return sum, hot
}

func (r ranking) anyHot(groups []*locks.Group) bool {
	return slices.ContainsFunc(groups, func(g *locks.Group) bool {
		_, hot := r.of(g)
		return hot
	})
}

// rank profiles as many benchmarks as there is time for.
func (s *session) rank(ctx context.Context, benchmarks []*race.Benchmark) (ranking, error) {
	s.Step(notice.Notice{Kind: notice.Ranking, Count: len(s.program.Locks), Of: len(benchmarks)})
	const runsEach = 5 // a profile's length, with the runs that find the count and the two that follow
	budget := portion(rankingShare, s.Time)
	length := min(max(budget/time.Duration(runsEach*len(benchmarks)), shortestProfile), longestProfile)
	r, start := ranking{}, s.spent
	for i, b := range spread(benchmarks) {
		taken, found := s.spent-start, len(s.only) > 0 || r.anyHot(s.program.Groups)
		if taken >= portion(searchShare, s.Time) || taken >= budget && found {
			s.warn(notice.Notice{Kind: notice.FewProfiled, Count: i, Of: len(benchmarks)})
			break
		}
		s.Progress(b.Name, s.spent)
		began := time.Now()
		h, err := s.heatOf(ctx, b, length)
		s.spent += time.Since(began)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil:
			s.warn(notice.Notice{Kind: notice.NotProfiled, Name: b.Name, Place: b.Package, Detail: err.Error()})
		default:
			r[b] = h
		}
	}
	s.noteShares(r)
	return r, nil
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

// noteShares gives each lock its share of the waiting, and sorts them by it.
func (s *session) noteShares(r ranking) {
	const leastTotal = 0.1 // of one benchmark's time, or a lock would have all of next to nothing
	var total float64
	for _, h := range r {
		for l, part := range h {
			if l != nil {
				s.listed[l].WaitShare += part
				total += part
			}
		}
	}
	for _, l := range s.result.Locks {
		l.WaitShare /= max(total, leastTotal)
	}
	slices.SortStableFunc(s.result.Locks, byShare)
}

// foreign returns the benchmark that waits most for locks that the module does not declare, if those are hot in any.
func (r ranking) foreign() *race.Benchmark {
	hottest := slices.SortedFunc(maps.Keys(r), func(a, b *race.Benchmark) int { return cmp.Compare(r[b][nil], r[a][nil]) })
	if len(hottest) == 0 || r[hottest[0]][nil] < hotPart {
		return nil
	}
	return hottest[0]
}
