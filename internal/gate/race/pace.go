package race

import (
	"fmt"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A Pace is how many iterations a benchmark's samples have, and what they cost.
//
// Both sides of a round get the same count, so they do the same work. Left to itself, package testing
// would find a count anew in each process, and by the timed part alone: with untimed work
// in the loop, a sample of 40 ms can take minutes.
type Pace struct {
	Iterations int
	Cost       time.Duration // of a round, without the control
	Timed      time.Duration // the timed part of the last sample
	// Fixed is about what each call of the benchmark pays in its timed part, whatever the count (fixed.go).
	Fixed time.Duration

	length      time.Duration       // that a sample is to be timed for
	guessedCost time.Duration       // before the first round
	wall        [both]time.Duration // of the last samples
	tries       int                 // rounds that only served to find the count
	found       bool                // the count needs no more of them
	cautious    bool                // a count that the timed part called for took too long
	byTime      bool                // package testing finds the count anew in each process
	slope       bool                // each sample is two runs, of which the difference counts
}

// MostIterations is as in package testing.
const MostIterations = 1e9

const (
	// Many short samples beat a few long ones. On a shared machine a CPU's speed holds for longer than
	// any sample, so one of 40 ms is hardly less noisy than one of 10.
	sampleLength = 10 * time.Millisecond
	mostTries    = 5
	// A sample may take this many times as long as its timed part should, beside the set-up that any count has.
	untimedAllowance = 3
)

// guessPace goes by one cold iteration, and so its count is nearly always too few. The user's -benchtime may be "".
func (b *Benchmark) guessPace(benchtime string) {
	length := sampleLength
	if given, err := time.ParseDuration(benchtime); err == nil {
		length = given
	}
	b.Iterations, b.length = MostIterations, length
	for side, s := range b.Seen {
		if b.RunsOn(side) {
			b.Iterations = min(b.Iterations, iterationsFor(length, s.Seconds, s.Wall))
			b.wall[side] = s.Wall + length*time.Duration(len(s.Results))
			b.Cost += b.wall[side]
			b.Fixed = max(b.Fixed, seconds(s.Seconds))
		}
	}
	b.guessedCost = b.Cost
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

func iterationsFor(sample time.Duration, secondsPerOp float64, wallPerOp time.Duration) int {
	if secondsPerOp <= 0 {
		secondsPerOp = max(1, wallPerOp).Seconds()
	}
	return int(max(1, min(sample.Seconds()/secondsPerOp, MostIterations)))
}

func (s *scheduler) benchtime(b *Benchmark) string {
	if s.Benchtime != "" {
		return s.Benchtime
	}
	if b.byTime {
		return b.length.String()
	}
	return fmt.Sprintf("%dx", b.Iterations)
}

// needsTime reports whether a fixed count would distort a benchmark whose pace has been found, and whose slower side was timed for so long.
//
// RunParallel deals out iterations in batches, which it sizes by the run before. Before a fixed count that is one cold
// iteration, so a batch has a few, and all CPUs fight over its counter. That can take longer than what is measured.
func (b *Benchmark) needsTime(timed time.Duration) bool {
	const quick = 1000 // iterations in a sample, with fewer of which a line's moving is under 1% of one
	isMostlyUntimed := timed < b.length/3
	hasFixedCost := b.found && b.Fixed > time.Duration(fixedShare*float64(b.length))
	return b.isParallel && !b.byTime && !hasFixedCost && b.Iterations >= quick && !isMostlyUntimed
}

// isGuessing reports whether a sample that takes long may only have too many iterations.
func (s *scheduler) isGuessing(b *Benchmark) bool {
	return s.Benchtime == "" && len(b.Rounds) == 0 && !b.found && !b.cautious && b.Iterations > 1
}

// limit is how long a side's next sample may take.
func (s *scheduler) limit(b *Benchmark, side int) time.Duration {
	expected := b.wall[side%both]
	switch {
	case s.isGuessing(b):
		return 4*expected + 2*untimedAllowance*b.length
	case s.Benchtime != "" && len(b.Rounds) == 0:
		return max(5*expected, s.Time/4)
	}
	return max(5*expected, patience(s.Time))
}

// adjust learns from a round's samples, and reports whether they were long enough to keep.
func (s *scheduler) adjust(b *Benchmark, samples [both + 1]taken) (keep bool) {
	next := int(MostIterations)
	var cost, longest time.Duration
	for side, t := range samples[:both] {
		if t.Sample == nil {
			continue
		}
		iterations := float64(t.Iterations())
		cost += t.wall
		b.wall[side], b.Timed = t.wall, seconds(t.Total())
		longest = max(longest, b.Timed)
		next = min(next, iterationsFor(b.length, t.Seconds(), t.wall/time.Duration(iterations)))
		looping := t.wall - 2*b.Seen[side].Wall // the function runs once before the loop that counts
		if b.cautious {
			looping = t.wall
		}
		if allowed := untimedAllowance * b.length * time.Duration(len(b.Seen[side].Results)); looping > 0 {
			next = min(next, int(max(1, min(MostIterations, iterations*float64(allowed)/float64(looping)))))
		}
		if s.Benchtime != "" {
			b.Iterations = t.Iterations()
		}
	}
	adjustable := len(b.Rounds) == 0 && s.Benchtime == "" && !b.found
	if adjustable && b.tries < mostTries && next > 2*b.Iterations {
		b.Iterations = next
		b.tries++
		return false
	}
	if len(b.Rounds) == 0 && s.Benchtime == "" && b.needsTime(longest) {
		b.byTime, b.found = true, true
		return false
	}
	if len(b.Rounds) == 0 {
		b.Cost = cost
	}
	if adjustable { // it was a whole iteration until now
		b.Fixed = max(0, b.Fixed-b.Timed/time.Duration(b.Iterations))
	}
	b.Cost = (3*b.Cost + min(cost, 2*b.Cost)) / 4 // one stall says little
	if adjustable && next < b.Iterations/2 {
		b.Cost /= 2
		b.Iterations = next
	}
	return true
}

// Need is about the least time in which a race can judge the benchmark.
func (b *Benchmark) Need() time.Duration {
	const spareRounds = 4 // for finding the count of iterations, and for the control
	seen := b.Seen[old]
	return time.Duration(both*(Stages[0].Rounds+spareRounds)) * (2*seen.Wall + 2*sampleLength*time.Duration(len(seen.Results)))
}

// TimeToSettle estimates how long a new race would take to settle the suspects among its rows.
func (b *Benchmark) TimeToSettle(rows []*compare.Row) time.Duration {
	const least, most = 4, 25 // times as many rounds
	factor := float64(least)
	for _, r := range rows {
		if gain := r.Gain(); r.Suspect && gain.Known() {
			factor = max(factor, 1+gain.MoreNeeded(r.Threshold, 1)/float64(gain.N))
		}
	}
	perRound := max(b.Cost*(both+1)/both, b.Seen[old].Wall+b.Seen[now].Wall)
	return time.Duration(min(factor, most) * float64(max(len(b.Rounds), Stages[0].Rounds)) * float64(perRound))
}
