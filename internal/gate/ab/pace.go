package ab

import (
	"fmt"
	"time"
)

// A pace is how many iterations a benchmark's samples have, and what they cost.
//
// Both sides of a round get the same count, so they do the same work. Left to itself, package testing
// would find a count anew in each process, and by the timed part alone: with untimed work
// in the loop, a sample of 40 ms can take minutes.
type pace struct {
	iterations int
	tries      int                  // rounds that only served to find the count
	cautious   bool                 // a count that the timed part called for took too long
	cost       time.Duration        // of a round, without the control
	wall       [trees]time.Duration // of the last samples
	timed      time.Duration        // likewise, on the last side
}

const (
	mostIterations = 1e9 // as in package testing
	mostTries      = 5
	// A sample may take this many times as long as its timed part should, beside the set-up that any count has.
	untimedAllowance = 3
)

// firstGuess goes by one cold iteration, and so is nearly always too few.
func (b *benchmark) firstGuess(sample time.Duration) {
	b.iterations = mostIterations
	for side, s := range b.seen {
		if b.runsOn(side) {
			b.iterations = min(b.iterations, iterationsFor(sample, s.nsPerOp, s.wall))
			b.wall[side] = s.wall + sample*time.Duration(len(s.results))
			b.cost += b.wall[side]
		}
	}
}

func iterationsFor(sample time.Duration, nsPerOp float64, wallPerOp time.Duration) int {
	if nsPerOp <= 0 {
		nsPerOp = float64(max(1, wallPerOp))
	}
	return int(max(1, min(float64(sample)/nsPerOp, mostIterations)))
}

func (e *experiment) benchtime(b *benchmark) string {
	if e.flags.benchtime != "" {
		return e.flags.benchtime
	}
	return fmt.Sprintf("%dx", b.iterations)
}

// isGuessing reports whether a sample that takes long may only have too many iterations.
func (e *experiment) isGuessing(b *benchmark) bool {
	return e.flags.benchtime == "" && len(b.rounds) == 0 && !b.cautious && b.iterations > 1
}

// limit is how long a side's next sample may take.
func (e *experiment) limit(b *benchmark, side int) time.Duration {
	expected := b.wall[side%trees]
	switch {
	case e.isGuessing(b):
		return 4*expected + 2*untimedAllowance*e.sample
	case e.flags.benchtime != "" && len(b.rounds) == 0:
		return max(5*expected, e.Time/4)
	}
	return max(5*expected, e.patience())
}

// adjust learns from a round's samples, and reports whether they were long enough to keep.
func (e *experiment) adjust(b *benchmark, samples [sides]*sample) (keep bool) {
	next := int(mostIterations)
	var cost time.Duration
	for side, s := range samples[:trees] {
		if s == nil {
			continue
		}
		cost += s.wall
		b.wall[side], b.timed = s.wall, time.Duration(s.nsPerOp*float64(s.iterations))
		results := time.Duration(len(b.seen[side].results))
		next = min(next, iterationsFor(e.sample, s.nsPerOp, s.wall/time.Duration(s.iterations)))
		looping := s.wall - 2*b.seen[side].wall // the function runs once before the loop that counts
		if b.cautious {
			looping = s.wall
		}
		if looping > 0 {
			next = min(next, int(max(1, min(mostIterations, float64(s.iterations)*float64(untimedAllowance*e.sample*results)/float64(looping)))))
		}
		if e.flags.benchtime != "" {
			b.iterations = s.iterations
		}
	}
	if len(b.rounds) == 0 && e.flags.benchtime == "" && b.tries < mostTries && next > 2*b.iterations {
		b.iterations = next
		b.tries++
		return false
	}
	if len(b.rounds) == 0 {
		b.cost = cost
	}
	b.cost = (3*b.cost + min(cost, 2*b.cost)) / 4 // one stall says little
	if e.flags.benchtime == "" && len(b.rounds) == 0 && next < b.iterations/2 {
		b.cost /= 2
		b.iterations = next
	}
	return true
}
