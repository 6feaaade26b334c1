package count

import (
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

const (
	// length is the most that the counted loop takes at its native speed, and it may be a quarter of that.
	// The timer's own instructions are then at most a few percent of the count, on both sides alike.
	length = 3 * time.Millisecond
	// longestIteration already takes several seconds to count.
	longestIteration = 20 * time.Millisecond
	// few is the least count whose loop is not the first in its process.
	few = 2

	// Two counts that differ by under this share of the threshold need no second look. A regression gets mostRuns.
	agreement, mostRuns = 0.2, 3
	// A side wavers if its own counts differ by more than this. The allocator's work alone can vary by 3%.
	wavering = 0.04
	// systemCall is about the least that one takes. A benchmark waits if they are a tenth of its time.
	systemCall = 200 * time.Nanosecond
	// instruction is about the most that one takes. Where a sandbox makes system calls slow, it shows what the rest of the time is.
	instruction = time.Nanosecond
)

// A job is the counting of one benchmark.
type job struct {
	*race.Benchmark
	perOp      time.Duration // on the slower side, and at least 1 ns
	iterations int
	slope      bool // a run of few iterations is taken off
	settled    bool // by time, so far
	lengthened bool
	threshold  float64

	tallies [gobuild.Sides][]*tally // each of one operation
	errs    [gobuild.Sides]error
}

// newJob returns nil for a benchmark that has no time, or does not gate.
func newJob(b *race.Benchmark, rows []*compare.Row, o compare.Options) *job {
	j := &job{Benchmark: b}
	var seconds float64
	for _, r := range rows {
		if r.Unit == compare.Time && r.Gates() {
			seconds, j.settled, j.threshold = max(seconds, *r.Old, *r.New), r.Settled, min(stats.Margin, o.CountThreshold(r))
		}
	}
	if seconds <= 0 {
		return nil
	}
	j.perOp = max(1, time.Duration(seconds*float64(time.Second)))
	// The race's own count allows for work that is not timed. A process has one count for all its benchmarks, so there are few to choose from.
	// The runtime's monitor is counted too, by the clock. So a loop after a long warm-up is made about as long, or that would swamp it.
	most := min(max(length, min(2*b.Fixed, longestIteration)).Seconds()/seconds, float64(b.Iterations)/2)
	for j.iterations = few; float64(4*j.iterations) <= most; {
		j.iterations *= 4
	}
	if j.slope = 10*b.Fixed > j.loop(); j.slope {
		j.iterations = max(j.iterations, 2*few)
	}
	return j
}

// loop is the native time of the counted part.
func (j *job) loop() time.Duration { return j.perOp * time.Duration(j.iterations) }

// counts returns those that have a partner on the other side.
func (j *job) counts(side int) (counts []float64) {
	for _, t := range j.tallies[side][:min(len(j.tallies[gobuild.Old]), len(j.tallies[gobuild.New]))] {
		counts = append(counts, t.instructions)
	}
	return counts
}

// change is the new count over the old, less 1.
func (j *job) change() float64 {
	return stats.Median(j.counts(gobuild.New))/stats.Median(j.counts(gobuild.Old)) - 1
}

// objection returns why the benchmark goes by time alone, if what has been seen so far says so.
func (j *job) objection() *notice.Notice {
	if j.perOp > longestIteration {
		return &notice.Notice{Kind: notice.LongIteration, Time: longestIteration}
	}
	for side, tallies := range j.tallies {
		if err := j.errs[side]; err != nil {
			return &notice.Notice{Kind: notice.CountFailed, Detail: err.Error()}
		}
		for _, t := range tallies {
			switch {
			case t.stops > 2: // one may come before the set-up, and one ends the loop
				return &notice.Notice{Kind: notice.StopsTimer}
			case t.idles >= few || 10*t.systemCalls*float64(systemCall) > min(float64(j.perOp), t.instructions*float64(instruction)):
				return &notice.Notice{Kind: notice.Waits}
			case t.instructions <= 0, slices.ContainsFunc(tallies, func(u *tally) bool { return u.instructions > (1+wavering)*t.instructions }):
				return &notice.Notice{Kind: notice.CountWavers}
			}
		}
	}
	return nil
}

// lengthenIfWavering starts again, once, with a longer loop. The runtime adds some tens of thousands of instructions
// at random, and a busy machine makes the first loop short.
func (j *job) lengthenIfWavering() {
	const longer = 4
	if why := j.objection(); why != nil && why.Kind == notice.CountWavers && !j.lengthened && j.loop() <= length {
		j.iterations, j.tallies, j.lengthened = longer*j.iterations, [gobuild.Sides][]*tally{}, true
	}
}

// wantsMore reports whether each side is to be counted again.
func (j *job) wantsMore() bool {
	switch runs := len(j.counts(gobuild.Old)); {
	case j.objection() != nil:
		return false
	case runs == 0:
		return true
	case runs == 1:
		return math.Abs(j.change()) > agreement*j.threshold
	default:
		return runs < mostRuns && j.change() > j.threshold
	}
}

func (j *job) result() Result {
	why, runs := j.objection(), len(j.counts(gobuild.Old))
	// One count on each side cannot tell a change from a count that wavers.
	if why == nil && (runs == 0 || runs == 1 && math.Abs(j.change()) > j.threshold) {
		why = &notice.Notice{Kind: notice.NoTimeToCount}
	}
	if why != nil {
		return Result{Method: []notice.Notice{*why}}
	}
	before, after := j.tallies[gobuild.Old][0], j.tallies[gobuild.New][0]
	res := Result{Counts: compare.Counts{Old: j.counts(gobuild.Old), New: j.counts(gobuild.New)}, Profiles: [...]Profile{before.Profile, after.Profile}}
	if before.parallel || after.parallel {
		res.Method = []notice.Notice{{Kind: notice.OneP}}
	}
	return res
}
