package race

import (
	"context"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
)

// A benchmark may pay a fixed cost in the timed part of each call, such as the growing of a buffer that it has just made.
// The second that go test runs it for hides that. In a sample of 10 ms it hides the loop, and any slowdown with it.
const (
	// fixedShare is the most of a sample that it may be.
	fixedShare = 0.1
	// fewIterations is the least count for which package testing first makes a call that is not timed. So what
	// a process pays only once is not in it.
	fewIterations = 2
)

// findFixedCost runs a benchmark at two counts, if its first iteration was long enough for a fixed cost to
// matter. It then makes the samples ten times that cost, or else has their slope judged.
// It leaves any failure to the first round.
func (s *scheduler) findFixedCost(ctx context.Context, b *Benchmark) {
	tolerated := time.Duration(fixedShare * float64(b.length))
	if s.Benchtime != "" || b.Fixed < tolerated {
		return
	}
	guess := b.Iterations
	b.found = true // so the runs here have the usual patience
	perOp := s.separate(ctx, b, tolerated)
	if b.found = perOp > 0; !b.found {
		b.Iterations = guess
		return
	}
	length := max(b.length, time.Duration(float64(b.Fixed)/fixedShare))
	// A slope is noisier and takes two runs. So it is for a cost that would make samples over five times as long.
	if b.slope = b.Fixed > max(b.length/2, seconds(perOp)); b.slope {
		length = max(b.length, 2*b.Fixed, seconds(2*fewIterations*perOp))
		b.Method = append(b.Method, notice.Notice{Kind: notice.Slope, Time: b.Fixed})
	}
	b.Iterations = iterationsFor(length, perOp, 0)
	for side := range b.wall {
		b.wall[side] += 2 * (length + b.Fixed)
	}
}

// separate sets b.Fixed, and returns the seconds of an iteration on the slower side. That is zero if it was not needed, or cannot be had.
func (s *scheduler) separate(ctx context.Context, b *Benchmark, tolerated time.Duration) (perOp float64) {
	short, ok := s.timeAt(ctx, b, fewIterations)
	longest := max(short[old], short[now])
	if b.Fixed = 0; !ok || b.isOnlySlow(short) {
		return 0
	} else if longest < tolerated {
		b.Fixed = longest
		return 0
	}
	// The count rises until the loop stands out from the short runs by more than any noise.
	const standsOut, fastestGrowth = 2, 20
	for n := 4.0 * fewIterations; n <= MostIterations; {
		long, ok := s.timeAt(ctx, b, int(n))
		if !ok {
			return 0
		}
		loop := max(long[old]-short[old], long[now]-short[now])
		if loop < standsOut*longest {
			n *= min(fastestGrowth, 2*standsOut*float64(longest)/float64(max(loop, 1)))
			continue
		}
		fixed := func(side int) time.Duration {
			iteration := time.Duration(float64(long[side]-short[side]) / (n - fewIterations))
			return min(short[side]-fewIterations*iteration, seconds(b.Seen[side].Seconds)-iteration) // the first run of all paid it too
		}
		// One disturbed run would pass for a fixed cost, so that is believed only of the best of several.
		if max(fixed(old), fixed(now)) > tolerated {
			if again, ok := s.timeAt(ctx, b, fewIterations); ok {
				short = [both]time.Duration{min(short[old], again[old]), min(short[now], again[now])}
			}
		}
		b.Fixed = max(0, fixed(old), fixed(now))
		return loop.Seconds() / (n - fewIterations)
	}
	return 0 // more iterations take no longer
}

// isOnlySlow reports whether iterations are too long to try more of, and two take about twice as long as one.
func (b *Benchmark) isOnlySlow(short [both]time.Duration) bool {
	const proportional = 0.8 * fewIterations
	for side, first := range b.Seen {
		if b.RunsOn(side) && (seconds(first.Seconds) < slowRun || short[side] < seconds(proportional*first.Seconds)) {
			return false
		}
	}
	return true
}

// timeAt returns the timed part of a run on each side.
func (s *scheduler) timeAt(ctx context.Context, b *Benchmark, iterations int) (timed [both]time.Duration, ok bool) {
	b.Iterations = iterations
	for side := range timed {
		if b.RunsOn(side) {
			t := s.take(ctx, b, side, gobuild.Plain)
			if t.err != nil {
				return timed, false
			}
			timed[side] = seconds(t.Total())
		}
	}
	return timed, true
}
