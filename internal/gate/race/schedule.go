package race

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/stats"
)

// The scheduler takes benchmarks through stages, a few at a time:
//
//  1. Every quick benchmark has its first stage, those that run changed code first, while that leaves time for the rest.
//  2. After that, the next are those that would have had the least time for their urgency (goal.go).
//  3. It stops when all are settled, or no round fits in the time that is left.

// A Stage says how many rounds a benchmark has had, and on how many layouts, when it is judged again.
type Stage struct{ Rounds, Layouts int }

// Stages are the usual ones. The last has more rounds than any --time holds.
var Stages = []Stage{{8, 8}, {16, 16}, {32, 16}, {48, 16}, {64, 16}, {96, 16}, {144, 24}, {192, 24}, {288, 24}, {384, 32}, {576, 32}, {864, 32}, {1536, 32}, {3072, 32}, {1 << 20, 32}}

// batchSize benchmarks take turns at a stage, which spreads each one's rounds over some seconds.
const batchSize = 6

func (s *scheduler) roundsAt(b *Benchmark, stage int) int {
	if !b.onBothSides() {
		return 1 // for the table
	}
	return max(s.Stages[stage].Rounds, s.LeastRounds)
}

// nextStage is the first whose rounds a benchmark has not had.
func (s *scheduler) nextStage(b *Benchmark) (stage int) {
	for stage < len(s.Stages) && len(b.Rounds) >= s.roundsAt(b, stage) {
		stage++
	}
	return stage
}

func (s *scheduler) measurable() []*Benchmark {
	return slices.DeleteFunc(slices.Clone(s.benchmarks), func(b *Benchmark) bool { return b.Trouble != nil || b.Untouched })
}

func (s *scheduler) measure(ctx context.Context, onlyFirst bool) error {
	// It ends a little after the time, so that a sample that is under way can finish.
	ctx, cancel := context.WithDeadlineCause(ctx, s.start.Add(s.Time+s.Time/20), errOutOfTime)
	defer cancel()
	for ctx.Err() == nil {
		batch := s.firstBatch()
		if batch == nil && !onlyFirst {
			batch = s.nextBatch()
		}
		if batch == nil {
			break
		}
		if err := s.advance(ctx, batch); err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// need is the time for a benchmark to have so many rounds in all.
func (b *Benchmark) need(rounds int) time.Duration {
	return b.Cost * time.Duration(rounds-len(b.Rounds))
}

// firstBatch returns some quick benchmarks that have not had their first stage.
func (s *scheduler) firstBatch() (batch []*Benchmark) {
	const slow = 16 // a first stage that takes one part in so many of the time competes with the later stages of others
	waiting := slices.DeleteFunc(s.measurable(), func(b *Benchmark) bool {
		return s.nextStage(b) > 0 || b.need(s.roundsAt(b, 0)) > s.Time/slow && b.Cost > slowRun
	})
	later := map[bool]int{true: 1}
	slices.SortStableFunc(waiting, func(a, b *Benchmark) int {
		return cmp.Or(later[!a.RunsChange]-later[!b.RunsChange], cmp.Compare(a.Cost, b.Cost))
	})
	room := s.left() - s.Time/3 // a first stage seldom decides, so it must leave time for more
	for _, b := range waiting[:min(len(waiting), batchSize)] {
		if room -= b.need(s.roundsAt(b, 0)); room > 0 {
			batch = append(batch, b)
		}
	}
	return batch
}

// A claim is a benchmark's on the time: that of its most urgent row.
type claim struct {
	*Benchmark
	urgency urgency
	share   float64 // the seconds that it will have had after its next stage, over its weight
}

// nextBatch returns the benchmarks that are furthest behind their shares.
func (s *scheduler) nextBatch() (batch []*Benchmark) {
	const changedWeight = 8 // times that of a benchmark which seems to run the same code as before
	rows := Judge(s.measurable(), s.Compare).ByBenchmark()
	urgencyOf := s.Goal.urgencies(s.measurable(), rows)
	var claims []claim
	for _, b := range s.measurable() {
		c, stage := claim{Benchmark: b}, s.nextStage(b)
		if stage == 0 {
			c.urgency = open
		}
		for _, r := range rows[b.Benchmark] {
			c.urgency = max(c.urgency, urgencyOf(r, len(b.Rounds)))
		}
		// Fewer rounds than can be judged are of no use.
		if c.urgency == settled || stage == len(s.Stages) || b.need(max(len(b.Rounds)+1, min(stats.MinValues, s.roundsAt(b, 0)))) > s.left() {
			continue
		}
		rounds := min(s.roundsAt(b, stage), 2*max(len(b.Rounds), s.Stages[0].Rounds))
		weight := float64(c.urgency)
		if b.RunsChange {
			weight *= changedWeight
		}
		// Without good cause, one slow benchmark must not take the time in which many others could be settled.
		if b.need(rounds) > s.left()/3 && c.urgency < likely {
			weight = min(weight, float64(open))
		}
		c.share = b.Cost.Seconds() * float64(rounds) / weight
		claims = append(claims, c)
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Compare(a.share, b.share) })
	room := s.left()
	for i, c := range claims[:min(len(claims), batchSize)] {
		if room -= c.need(s.roundsAt(c.Benchmark, s.nextStage(c.Benchmark))); i == 0 || room > 0 && c.share < 2*claims[0].share {
			c.suspect, batch = c.urgency == likely, append(batch, c.Benchmark)
		}
	}
	return batch
}

// advance takes a batch through its next stage, in passes of one round each and in a random order.
func (s *scheduler) advance(ctx context.Context, batch []*Benchmark) (err error) {
	const linkingShare = 8 // one part in so many of the time that is left may go in a package's new layouts
	goals := map[*Benchmark]int{}
	for _, b := range batch {
		stage := s.nextStage(b)
		goals[b] = s.roundsAt(b, stage)
		if s.layouts[b.Package], err = s.rig.Layouts(ctx, b.Package, s.Stages[stage].Layouts, s.left()/linkingShare); err != nil {
			return err
		}
	}
	for first, ranAny := true, true; ranAny; first = false {
		ranAny = false
		for _, i := range s.random.Perm(len(batch)) {
			// The first pass is not asked to fit, so that each batch makes progress.
			if b := batch[i]; b.Trouble == nil && len(b.Rounds) < goals[b] && (first || s.goesOn(b)) {
				s.Progress(b.Name, time.Since(s.start))
				if err := s.round(ctx, b); err != nil {
					return err
				}
				ranAny = true
			}
		}
	}
	return nil
}

// goesOn reports whether a benchmark has another round in this batch. One whose cost was guessed far too low waits for its turn again.
func (s *scheduler) goesOn(b *Benchmark) bool {
	if len(b.Rounds) == 1 && b.Cost > 2*b.guessedCost {
		return false
	}
	return b.Cost < s.left()
}

// RoundUp returns the next whole second.
func RoundUp(d time.Duration) time.Duration { return (d + time.Second).Truncate(time.Second) }
