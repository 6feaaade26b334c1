package race

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Stage says how many rounds a benchmark has had, and on how many layouts, when it is judged again.
type Stage struct{ Rounds, Layouts int }

// Stages are the usual ones. Every benchmark has the first.
var Stages = []Stage{{8, 8}, {24, 12}, {48, 16}, {96, 24}, {192, 32}, {384, 32}}

const (
	// Many short samples beat a few long ones: pairing cancels only the noise that outlasts a round.
	minSample, maxSample = 10 * time.Millisecond, 40 * time.Millisecond
	// batchSize benchmarks take turns at a stage, which spreads each one's rounds over some seconds.
	batchSize = 6
	// reserve is the part of the time that is kept for likely regressions.
	reserve = 0.25
)

func (s *scheduler) roundsAt(b *Benchmark, stage int) int {
	if !b.onBothSides() {
		return 1 // for the table
	}
	return max(s.Stages[stage].Rounds, s.LeastRounds)
}

func (s *scheduler) measurable() []*Benchmark {
	return slices.DeleteFunc(slices.Clone(s.benchmarks), func(b *Benchmark) bool { return b.Trouble != nil })
}

func (s *scheduler) measure(ctx context.Context) error {
	err := s.screen(ctx)
	for err == nil {
		batch, stopAt := s.nextBatch()
		if len(batch) == 0 {
			break
		}
		err = s.advance(ctx, batch, stopAt)
	}
	return err
}

// screen gives every benchmark its first stage.
func (s *scheduler) screen(ctx context.Context) error {
	all := s.measurable()
	// It gets a third of the time, if samples can be that short. A long --time goes into longer samples too.
	const mostSamples = 1500 // that one benchmark takes in all its stages, with their processes
	longest := max(maxSample, s.Time/mostSamples)
	var setUp time.Duration
	for _, b := range all {
		setUp += b.Seen[old].Wall + b.Seen[now].Wall
	}
	perRound := s.left()/3/time.Duration(s.Stages[0].Rounds) - setUp
	s.sample = min(max(perRound/time.Duration(max(1, len(all))*both), minSample), longest)
	if fixed, err := time.ParseDuration(s.Benchtime); err == nil {
		s.sample = fixed
	}
	for _, b := range all {
		b.firstGuess(s.sample)
		if err := s.promote(ctx, b, 0); err != nil {
			return err
		}
	}
	for round := 0; ; round++ {
		if err := s.fit(round <= 2); err != nil {
			return err
		}
		if ranAny, err := s.pass(ctx, s.measurable(), 0); err != nil || !ranAny {
			return err
		}
	}
}

// pass gives a round to each benchmark whose stage needs one, in a random order, while more time than stopAt is left.
func (s *scheduler) pass(ctx context.Context, batch []*Benchmark, stopAt time.Duration) (ranAny bool, err error) {
	for _, i := range s.random.Perm(len(batch)) {
		b := batch[i]
		if b.Trouble != nil || len(b.Rounds) >= s.roundsAt(b, b.stage-1) || s.left()-b.Cost < stopAt {
			continue
		}
		s.Progress(b.Name, time.Since(s.start))
		if err := s.round(ctx, b); err != nil {
			return true, err
		}
		ranAny = true
	}
	return ranAny, nil
}

// fit sets slow benchmarks aside until the rest can have their first stage. If that is not enough, it may refuse to go on.
func (s *scheduler) fit(mayRefuse bool) error {
	need := func(b *Benchmark) time.Duration {
		return b.Cost * time.Duration(max(0, s.roundsAt(b, 0)-len(b.Rounds)))
	}
	all := s.measurable()
	slices.SortStableFunc(all, func(a, b *Benchmark) int { return cmp.Compare(need(b), need(a)) })
	var total time.Duration
	for _, b := range all {
		total += need(b)
	}
	const startUp = 20 * time.Millisecond // of a process, generously
	isSlow := func(b *Benchmark) bool { return b.Cost > 2*both*(s.sample+startUp) }
	room, rest := s.left()-time.Duration(reserve/2*float64(s.Time)), total
	var slow []*Benchmark
	for _, b := range all {
		if rest > room && isSlow(b) && need(b) > 0 {
			slow, rest = append(slow, b), rest-need(b)
		}
	}
	if len(all) > 0 && len(slow) == len(all) {
		slow, rest = slow[:len(slow)-1], need(slow[len(slow)-1]) // the last may have the reserve too
	}
	if mayRefuse && rest > max(0, s.left()) {
		return fmt.Errorf("%w: %v cannot judge the benchmarks (%d); it needs --time %v, or a narrower --bench. The slowest is %s",
			ErrTooShort, s.Time, len(all), RoundUp(2*(total+time.Since(s.start))), all[0].Name)
	}
	for _, b := range slow {
		b.setAside(compare.TooSlow, notice.Notice{Kind: notice.DoesNotFit, Time: RoundUp(b.Cost * time.Duration(s.roundsAt(b, 0)))})
		b.Trouble.SeemsSlower = b.onBothSides() && b.wall[now] > 2*b.wall[old]
	}
	return nil
}

// A claim is a benchmark's on the time: that of its most urgent row.
type claim struct {
	*Benchmark
	urgency  urgency
	estimate float64 // of its slowdown
}

// nextBatch chooses the most urgent benchmarks, which go on to another stage, and the time that they must leave.
func (s *scheduler) nextBatch() (batch []*Benchmark, stopAt time.Duration) {
	kept := func(u urgency) time.Duration {
		if u == likely {
			return 0
		}
		return time.Duration(reserve * float64(s.Time))
	}
	rows := Judge(s.measurable(), s.Compare).ByBenchmark()
	urgencyOf := s.Goal.urgencies(s.measurable(), rows)
	var claims []claim
	for _, b := range s.measurable() {
		c := claim{Benchmark: b}
		for _, r := range rows[b.Benchmark] {
			estimate := -r.Gain().Mean
			if u := urgencyOf(r, b.stage); u > c.urgency || u == c.urgency && estimate > c.estimate {
				c.urgency, c.estimate = u, estimate
			}
		}
		if c.urgency != settled && b.stage < len(s.Stages) && s.left()-2*b.Cost > kept(c.urgency) {
			claims = append(claims, c)
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(b.urgency, a.urgency), a.stage-b.stage, cmp.Compare(b.estimate, a.estimate))
	})
	for _, c := range claims[:min(len(claims), batchSize)] {
		if c.urgency == claims[0].urgency && c.stage == claims[0].stage {
			c.suspect = c.urgency == likely
			batch, stopAt = append(batch, c.Benchmark), kept(c.urgency)
		}
	}
	return batch, stopAt
}

// advance takes a batch through its next stage.
func (s *scheduler) advance(ctx context.Context, batch []*Benchmark, stopAt time.Duration) error {
	const linkingShare = 4 // one part in so many of the time may go in more layouts
	for _, b := range batch {
		if err := s.promote(ctx, b, (s.left()-stopAt)/linkingShare); err != nil {
			return err
		}
	}
	for {
		if ranAny, err := s.pass(ctx, batch, stopAt); err != nil || !ranAny {
			return err
		}
	}
}

// promote starts a benchmark's next stage, with that stage's layouts if they can be had in so long.
func (s *scheduler) promote(ctx context.Context, b *Benchmark, linking time.Duration) (err error) {
	s.layouts[b.Package], err = s.rig.Layouts(ctx, b.Package, s.Stages[b.stage].Layouts, linking)
	b.stage++
	return err
}

// RoundUp returns the next whole second.
func RoundUp(d time.Duration) time.Duration { return (d + time.Second).Truncate(time.Second) }
