package try

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// A goroutine waits for a lock in two ways. It sleeps, which the block and mutex profiles show. Or it spins, or stalls
// while the lock's cache line comes from another CPU, which is all that readers ever do. That shows as
// CPU time in the lock's methods, beyond what the same work takes on one CPU.

// A profiled is one run of a benchmark.
type profiled struct {
	block, mutex, cpu *profile.Profile
	wall              time.Duration
	iterations        int // zero if it gave no result under its usual name
}

// profile runs a benchmark of the plain build for about so long, or for so many iterations if that is not zero.
func (s *session) profile(ctx context.Context, b *race.Benchmark, length time.Duration, iterations int, flags ...string) (profiled, error) {
	const blockRate = "10000" // ns; shorter waits are sampled, so that recording does not change them
	r := race.Request{Benchmark: b, Layout: gobuild.Plain, Benchtime: length.String(), Flags: append(flags, "-test.blockprofilerate="+blockRate, "-test.mutexprofilefraction=1")}
	if iterations > 0 {
		r.Benchtime = fmt.Sprintf("%dx", iterations)
	}
	r.Benchtime = cmp.Or(s.builder.Benchtime, r.Benchtime)
	// Package testing sets it up again for each count that it tries, of which there are about six.
	seen, began := b.Seen[gobuild.Old], time.Now()
	limit := max(time.Second+10*(seen.Wall+length*time.Duration(len(seen.Results))), s.Time/25)
	sample, profiles, err := s.binaries.Profile(ctx, r, limit, "block", "mutex", "cpu")
	if err != nil {
		return profiled{}, err
	}
	run := profiled{block: profiles[0], mutex: profiles[1], cpu: profiles[2], wall: time.Since(began)}
	if sample != nil {
		run.iterations = sample.Iterations()
	}
	return run, nil
}

func (s *session) heatOf(ctx context.Context, b *race.Benchmark, length time.Duration) (heat, error) {
	run, err := s.profile(ctx, b, length, 0)
	if err != nil {
		return nil, err
	}
	h := heat{}
	// Either would do, but a program may turn one off: servers set the block profile's rate from their options.
	for _, asleep := range []charges{s.charge(run.block), s.charge(run.mutex)} {
		for l, seconds := range asleep.locks {
			// With many goroutines, more time is waited than passes.
			h[l] = max(h[l], seconds/max(run.wall.Seconds(), asleep.inLocks))
		}
	}
	busy := s.charge(run.cpu)
	for l := range busy.locks {
		h[l] += 0 // it was seen
	}
	if busy.inParallel < hotPart*busy.total || busy.inParallel == 0 {
		return h, nil
	}
	parallel, err := s.profile(ctx, b, length, run.iterations)
	if err != nil {
		return nil, err
	}
	serial, err := s.profile(ctx, b, length, run.iterations, "-test.cpu=1")
	if err != nil {
		return h, ctx.Err() // it may need its CPUs, and what its sleeps showed still holds
	}
	for l, part := range stalls(s.charge(parallel.cpu), s.charge(serial.cpu)) {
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
