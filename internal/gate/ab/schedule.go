package ab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// stages says how many rounds a benchmark has had, and on how many layouts, each time that it is
// judged. Every benchmark has the first. The statistics allow for this many looks.
var stages = [...]struct{ rounds, layouts int }{{8, 8}, {24, 12}, {48, 16}, {96, 24}, {192, mostLayouts}, {384, mostLayouts}}

const (
	mostLayouts = 32
	// Many short samples beat a few long ones: pairing cancels only the noise that outlasts a round.
	minSample, maxSample = 10 * time.Millisecond, 40 * time.Millisecond
	// batchSize benchmarks take turns at a stage, which spreads each one's rounds over some seconds.
	batchSize = 6
	// reserve is the part of the time that is kept for likely regressions.
	reserve = 0.25
)

func (e *experiment) roundsAt(b *benchmark, stage int) int {
	if !b.onBothSides() {
		return 1 // for the table
	}
	return max(stages[stage].rounds, e.flags.count)
}

func (e *experiment) measurable() []*benchmark {
	return slices.DeleteFunc(slices.Clone(e.benchmarks), func(b *benchmark) bool { return b.problem != "" })
}

func (e *experiment) measure(ctx context.Context) error {
	ctx, cancel := e.withDeadline(ctx)
	defer cancel()
	err := e.screen(ctx)
	for err == nil {
		batch, stopAt := e.nextBatch()
		if len(batch) == 0 {
			break
		}
		err = e.advance(ctx, batch, stopAt)
	}
	if errors.Is(err, errOutOfTime) {
		return nil
	}
	return err
}

// screen gives every benchmark its first stage.
func (e *experiment) screen(ctx context.Context) error {
	all := e.measurable()
	// It gets a third of the time, if samples can be that short. A long --time goes into longer samples too.
	const mostSamples = 1500 // that one benchmark takes in all its stages, with their processes
	longest := max(maxSample, e.Time/mostSamples)
	var setUp time.Duration
	for _, b := range all {
		setUp += b.seen[base].wall + b.seen[work].wall
	}
	perRound := e.left()/3/time.Duration(stages[0].rounds) - setUp
	e.sample = min(max(perRound/time.Duration(max(1, len(all))*trees), minSample), longest)
	if fixed, err := time.ParseDuration(e.flags.benchtime); err == nil {
		e.sample = fixed
	}
	for _, b := range all {
		b.firstGuess(e.sample)
		b.stage = 1
	}
	for round := 0; ; round++ {
		if err := e.fit(round <= 2); err != nil {
			return err
		}
		if ranAny, err := e.pass(ctx, e.measurable(), 0); err != nil || !ranAny {
			return err
		}
	}
}

// pass gives a round to each benchmark whose stage needs one, in a random order, while more time than stopAt is left.
func (e *experiment) pass(ctx context.Context, batch []*benchmark, stopAt time.Duration) (ranAny bool, err error) {
	for _, i := range rand.Perm(len(batch)) {
		b := batch[i]
		if b.problem != "" || len(b.rounds) >= e.roundsAt(b, b.stage-1) || e.left()-b.cost < stopAt {
			continue
		}
		e.Progress(b.label(), time.Since(e.start))
		if err := e.round(ctx, b); err != nil {
			return true, err
		}
		ranAny = true
	}
	return ranAny, nil
}

// fit sets slow benchmarks aside until the rest can have their first stage. If that is not enough, it may refuse to go on.
func (e *experiment) fit(mayRefuse bool) error {
	need := func(b *benchmark) time.Duration {
		return b.cost * time.Duration(max(0, e.roundsAt(b, 0)-len(b.rounds)))
	}
	all := e.measurable()
	slices.SortStableFunc(all, func(a, b *benchmark) int { return cmp.Compare(need(b), need(a)) })
	var total time.Duration
	for _, b := range all {
		total += need(b)
	}
	const startUp = 20 * time.Millisecond // of a process, generously
	isSlow := func(b *benchmark) bool { return b.cost > 2*trees*(e.sample+startUp) }
	room, rest := e.left()-time.Duration(reserve/2*float64(e.Time)), total
	var slow []*benchmark
	for _, b := range all {
		if rest > room && isSlow(b) && need(b) > 0 {
			slow, rest = append(slow, b), rest-need(b)
		}
	}
	if len(all) > 0 && len(slow) == len(all) {
		slow, rest = slow[:len(slow)-1], need(slow[len(slow)-1]) // the last may have the reserve too
	}
	if mayRefuse && rest > max(0, e.left()) {
		return fmt.Errorf("%w: %v cannot judge %s; it needs --time %v, or a narrower --bench. The slowest is %s",
			ErrTooShort, e.Time, compare.Count(len(all), "benchmark"), roundUp(2*(total+time.Since(e.start))), all[0].label())
	}
	for _, b := range slow {
		b.problem, b.note = compare.TooSlow, fmt.Sprintf("it does not fit: its samples need %v", roundUp(b.cost*time.Duration(e.roundsAt(b, 0))))
		b.seemsSlower = b.onBothSides() && b.wall[work] > 2*b.wall[base]
	}
	return nil
}

// How much a row wants more rounds.
const (
	settled     = iota
	unknown     // but its estimate is within the threshold
	unconfirmed // it has regressed, but its interval reaches back to the threshold
	looksWorse  // its estimate is beyond the threshold
	likely      // and is significant before correction, or has only just regressed
)

// ofRegression is the urgency of a row in a search for regressions.
func ofRegression(r *compare.Row, stage int) int {
	estimate, least, _ := r.Worsening()
	measured := r.Verdict == compare.Regressed && estimate != least // and not counted exactly
	switch {
	case !r.Decides():
	case r.Suspect(), measured && stage < 2:
		return likely
	case r.Verdict == compare.Unknown && r.LooksWorse():
		return looksWorse
	case r.Verdict == compare.Unknown:
		return unknown
	case measured && least <= r.Threshold:
		return unconfirmed
	}
	return settled
}

// A claim is a benchmark's on the time: that of its most urgent row.
type claim struct {
	*benchmark
	urgency  int
	estimate float64
}

// nextBatch chooses the most urgent benchmarks, which go on to another stage, and the time that they must leave.
func (e *experiment) nextBatch() (batch []*benchmark, stopAt time.Duration) {
	kept := func(urgency int) time.Duration {
		if urgency == likely {
			return 0
		}
		return time.Duration(reserve * float64(e.Time))
	}
	rows := e.rowsByBenchmark(e.judge())
	urgency := e.goal.urgency(e.measurable(), rows)
	var claims []claim
	for _, b := range e.measurable() {
		c := claim{benchmark: b}
		for _, r := range rows[b] {
			estimate, _, _ := r.Worsening()
			if u := urgency(r, b.stage); u > c.urgency || u == c.urgency && estimate > c.estimate {
				c.urgency, c.estimate = u, estimate
			}
		}
		if c.urgency != settled && b.stage < len(stages) && e.left()-2*b.cost > kept(c.urgency) {
			claims = append(claims, c)
		}
	}
	slices.SortStableFunc(claims, func(a, b claim) int {
		return cmp.Or(b.urgency-a.urgency, a.stage-b.stage, cmp.Compare(b.estimate, a.estimate))
	})
	for _, c := range claims[:min(len(claims), batchSize)] {
		if c.urgency == claims[0].urgency && c.stage == claims[0].stage {
			c.suspect = c.urgency == likely || c.urgency == unconfirmed
			batch, stopAt = append(batch, c.benchmark), kept(c.urgency)
		}
	}
	return batch, stopAt
}

// advance takes a batch through its next stage. One that the time cuts short still counts as a look.
func (e *experiment) advance(ctx context.Context, batch []*benchmark, stopAt time.Duration) error {
	for _, b := range batch {
		want := stages[b.stage].layouts
		b.stage++
		if linking := e.linkTime * time.Duration(want-b.pkg.layouts); linking > 0 && 4*linking < e.left()-stopAt {
			e.Progress("linking", time.Since(e.start))
			if err := e.addLayouts(ctx, []*testPackage{b.pkg}, want); err != nil {
				return cmp.Or(context.Cause(ctx), err)
			}
		}
	}
	for {
		if ranAny, err := e.pass(ctx, batch, stopAt); err != nil || !ranAny {
			return err
		}
	}
}
