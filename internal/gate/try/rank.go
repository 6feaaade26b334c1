package try

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/locks"
)

// A goroutine waits for a lock in two ways. It sleeps, which the block and mutex profiles show. Or it spins, or stalls
// while the lock's cache line comes from another CPU, which is all that readers ever do. That shows as
// CPU time in the lock's methods, beyond what the same work takes on one CPU.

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
type ranking map[*ab.Benchmark]heat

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
func (s *session) rank(ctx context.Context, benchmarks []*ab.Benchmark) (ranking, error) {
	s.Log(fmt.Sprintf("ranking %s by %s", compare.Count(len(s.program.Locks), "lock"), compare.Count(len(benchmarks), "benchmark")))
	const runsEach = 5 // a profile's length, with the runs that find the count and the two that follow
	budget := portion(rankingShare, s.Time)
	length := min(max(budget/time.Duration(runsEach*len(benchmarks)), shortestProfile), longestProfile)
	r, start := ranking{}, s.spent
	for i, b := range spread(benchmarks) {
		taken, found := s.spent-start, len(s.only) > 0 || r.anyHot(s.program.Groups)
		if taken >= portion(searchShare, s.Time) || taken >= budget && found {
			s.suite.Warn(fmt.Sprintf("there was time to profile only %d of the %d benchmarks; give more --time, or a narrower --bench", i, len(benchmarks)))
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
			s.suite.Warn(fmt.Sprintf("%s of %s could not be profiled: %s", b.Name, b.Package, strings.Join(strings.Fields(err.Error()), " ")))
		default:
			r[b] = h
		}
	}
	s.noteShares(r)
	return r, nil
}

// spread orders benchmarks so that each function has one of its sub-benchmarks before any has two.
// Within each turn, the quickest come first.
func spread(benchmarks []*ab.Benchmark) []*ab.Benchmark {
	count, turn := map[string]int{}, map[*ab.Benchmark]int{}
	for _, b := range benchmarks {
		turn[b] = count[b.Function()]
		count[b.Function()]++
	}
	return slices.SortedStableFunc(slices.Values(benchmarks), func(a, b *ab.Benchmark) int {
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

func (s *session) heatOf(ctx context.Context, b *ab.Benchmark, length time.Duration) (heat, error) {
	run, err := s.suite.Profile(ctx, b, length, 0)
	if err != nil {
		return nil, err
	}
	h := heat{}
	// Either would do, but a program may turn one off: servers set the block profile's rate from their options.
	for _, asleep := range []charges{s.charge(run.Block), s.charge(run.Mutex)} {
		for l, seconds := range asleep.locks {
			// With many goroutines, more time is waited than passes.
			h[l] = max(h[l], seconds/max(run.Wall.Seconds(), asleep.inLocks))
		}
	}
	busy := s.charge(run.CPU)
	for l := range busy.locks {
		h[l] += 0 // it was seen
	}
	if busy.inParallel < hotPart*busy.total || busy.inParallel == 0 {
		return h, nil
	}
	parallel, err := s.suite.Profile(ctx, b, length, run.Iterations)
	if err != nil {
		return nil, err
	}
	serial, err := s.suite.Profile(ctx, b, length, run.Iterations, "-test.cpu=1")
	if err != nil {
		return h, ctx.Err() // it may need its CPUs, and what its sleeps showed still holds
	}
	for l, part := range stalls(s.charge(parallel.CPU), s.charge(serial.CPU)) {
		h[l] = min(1, h[l]+part)
	}
	return h, nil
}

// stalls returns the part of a parallel run's CPU time that each lock took beyond doubt, and would not have taken on one CPU.
func stalls(parallel, serial charges) heat {
	const (
		tick = 0.01 // seconds between two samples
		// Any code may be this much slower with its neighbours running, as on two threads of one core.
		allowance = 2.0
		deviates  = 2 // a count of samples varies by its square root
	)
	scale := allowance
	if !parallel.dividesWork {
		// Each goroutine may do all the iterations. The time outside locks shows how much more work that is.
		work := (parallel.total - parallel.inLocks) / max(serial.total-serial.inLocks, tick)
		scale *= min(max(work, 1), float64(runtime.GOMAXPROCS(0)))
	}
	h := heat{}
	for l, seconds := range parallel.locks {
		alone := max(serial.locks[l], tick)
		excess := seconds - scale*alone
		if doubt := deviates * math.Sqrt(tick*(seconds+scale*scale*alone)); excess > doubt {
			h[l] = excess / parallel.total
		}
	}
	return h
}

// charges are the seconds in a profile.
type charges struct {
	locks          waits
	total, inLocks float64
	inParallel     float64 // in locks, and not on the benchmark's own goroutine
	dividesWork    bool    // among its goroutines, as RunParallel does
}

func (s *session) charge(p *profile.Profile) charges {
	c := charges{locks: waits{}}
	index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Unit == "nanoseconds" })
	for _, sample := range p.Sample {
		seconds := time.Duration(sample.Value[index]).Seconds()
		c.total += seconds
		method, callers := lockCall(framesOf(sample))
		if method == "" {
			continue
		}
		c.inLocks += seconds
		c.dividesWork = c.dividesWork || isUnder(callers, "testing.(*B).RunParallel")
		if !isUnder(callers, "testing.(*B).runN") {
			c.inParallel += seconds
		}
		behind := s.program.Behind(method, callers)
		if len(behind) == 0 {
			behind = []*locks.Lock{nil}
		}
		for _, l := range behind {
			c.locks[l] += seconds / float64(len(behind))
		}
	}
	return c
}

// isUnder reports whether a stack has a function, or a closure of it.
func isUnder(frames []locks.Frame, function string) bool {
	return slices.ContainsFunc(frames, func(f locks.Frame) bool { return strings.HasPrefix(f.Function, function) })
}

// framesOf returns a stack, the innermost first, without the compiler's wrappers.
func framesOf(sample *profile.Sample) (frames []locks.Frame) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if f := line.Function; f != nil && f.Filename != "<autogenerated>" {
				frames = append(frames, locks.Frame{Function: f.Name, File: f.Filename, Line: int(line.Line)})
			}
		}
	}
	return frames
}

// lockCall finds the outermost call of a method of sync's locks, which call each other's. The method is "" if there is none.
func lockCall(frames []locks.Frame) (method string, callers []locks.Frame) {
	for i, f := range slices.Backward(frames) {
		for _, receiver := range []string{"sync.(*Mutex).", "sync.(*RWMutex).", "sync.(*rlocker)."} {
			if method, ok := strings.CutPrefix(f.Function, receiver); ok {
				return method, frames[i+1:]
			}
		}
	}
	return "", nil
}

// foreign returns the benchmark that waits most for locks that the module does not declare, if those are hot in any.
func (r ranking) foreign() *ab.Benchmark {
	hottest := slices.SortedFunc(maps.Keys(r), func(a, b *ab.Benchmark) int { return cmp.Compare(r[b][nil], r[a][nil]) })
	if len(hottest) == 0 || r[hottest[0]][nil] < hotPart {
		return nil
	}
	return hottest[0]
}
