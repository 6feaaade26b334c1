package try

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/service"
)

var steps = map[race.Goal]notice.Kind{race.FindEither: notice.Racing, race.ConfirmGain: notice.Confirming, race.FindLoss: notice.LookingForLoss}

func isLoss(f advice.Finding) bool {
	return f.Verdict == compare.Regressed || f.Verdict == advice.Broken
}

// A contest is the race of a variant against the plain build. It can be taken up again.
type contest struct {
	variant
	benchmarks []*race.Benchmark
	goal       race.Goal

	rig         race.Rig          // nil until it is built
	raced       []*race.Benchmark // with their rounds so far
	isExhausted bool              // no more time would give it another round
}

// hopeful returns copies of some benchmarks, marked as those in which a gain is looked for.
func hopeful(benchmarks ...*race.Benchmark) (marked []*race.Benchmark) {
	for _, b := range benchmarks {
		marked = append(marked, new(*b))
		marked[len(marked)-1].RunsChange = true
	}
	return marked
}

// race runs a contest once.
func (s *session) race(ctx context.Context, v variant, benchmarks []*race.Benchmark, goal race.Goal, limit time.Duration) (advice.Finding, error) {
	return s.resume(ctx, &contest{variant: v, benchmarks: benchmarks, goal: goal}, limit)
}

// resume measures for at most so long. Building comes on top.
func (s *session) resume(ctx context.Context, c *contest, limit time.Duration) (_ advice.Finding, err error) {
	if len(c.benchmarks) == 0 {
		return advice.Finding{Verdict: compare.Unknown, Basis: advice.NotLinked}, nil
	}
	noTime := advice.Finding{Verdict: compare.Unknown, Basis: advice.NoTime}
	if c.rig == nil {
		if c.isExhausted = limit <= 0; c.isExhausted {
			return noTime, nil
		}
		if unbuilt, err := s.prepare(ctx, c); err != nil || unbuilt != "" {
			return advice.Finding{Verdict: advice.Broken, Basis: advice.Unbuilt, Detail: unbuilt}, err
		}
	}
	if err := s.measure(ctx, c, limit); err != nil {
		return advice.Finding{}, err
	}
	res := race.Judge(c.raced, s.Compare)
	if len(res.Rows) > 0 && len(res.Where(compare.Has(compare.TooSlow))) == len(res.Rows) {
		return noTime, nil
	}
	s.warn(res.Warnings...)
	return interpret(res, c.Setting != "" || c.goal == race.FindLoss), nil
}

// prepare builds a contest's binaries. It returns the compiler's message if that fails.
func (s *session) prepare(ctx context.Context, c *contest) (unbuilt string, err error) {
	step := notice.Notice{Kind: steps[c.goal], Change: c.Change}
	if s.Load == nil {
		step.Count = len(c.benchmarks)
	}
	s.Step(step)
	binaries, err := s.against(ctx, c.variant, c.benchmarks)
	for _, p := range binaries.Pairs {
		if failure := p.Sides[gobuild.New].Err; failure != nil {
			unbuilt = failure.Error()
		}
	}
	if c.rig = binaries; s.Load != nil {
		c.rig = service.Rig{Binaries: binaries, Load: s.Load}
	}
	return unbuilt, err
}

// measure gives the contest of a swap all the time that is left, if its share has no room for a round.
func (s *session) measure(ctx context.Context, c *contest, limit time.Duration) (err error) {
	o := race.Options{
		Goal: c.goal, Compare: s.Compare, Change: c.Change,
		Benchtime: s.builder.Benchtime, LeastRounds: s.builder.Count, Seed: s.builder.Seed, Progress: s.progress,
	}
	if s.Load != nil {
		o.Benchtime = "1x" // the command sets its own length
	}
	before := c.rounds()
	for _, o.Time = range []time.Duration{limit, s.left()} {
		began := time.Now()
		if c.raced == nil {
			c.raced, err = race.Run(ctx, c.rig, c.benchmarks, o)
		} else {
			err = race.Settle(ctx, c.rig, c.raced, o)
		}
		s.spent += time.Since(began)
		if c.isExhausted = c.rounds() == before; !c.isExhausted || len(c.Padded) > 0 || err != nil {
			break
		}
	}
	return cmp.Or(ctx.Err(), err)
}

func (c *contest) rounds() (n int) {
	for _, b := range c.raced {
		n += len(b.Rounds)
	}
	return n
}

// interpret calls a race a gain only if some row is faster beyond doubt, and none is slower or likely to be.
// A possible loss leaves it open only beside a possible gain, unless any loss matters.
func interpret(res *compare.Result, anyLossMatters bool) advice.Finding {
	about := func(row *compare.Row, verdict compare.Verdict, basis advice.Basis) advice.Finding {
		return advice.Finding{Verdict: verdict, Basis: basis, Row: row, Race: res}
	}
	// The slowest comes first.
	rows := res.Where((*compare.Row).Decides)
	slices.SortStableFunc(rows, func(a, b *compare.Row) int { return cmp.Compare(speedUp(a), speedUp(b)) })
	if broken := res.Where(compare.Has(compare.BrokenNow)); len(broken) > 0 {
		return about(broken[0], advice.Broken, advice.Fails)
	}
	if i := slices.IndexFunc(rows, compare.Fails); i >= 0 {
		return about(rows[i], compare.Regressed, advice.Shown)
	}
	mayGain := slices.ContainsFunc(rows, func(r *compare.Row) bool { return r.Verdict == compare.Improved || mayBeGain(r) })
	if i := slices.IndexFunc(rows, func(r *compare.Row) bool { return r.Suspect }); i >= 0 && (mayGain || anyLossMatters) {
		return about(rows[i], compare.Unknown, advice.MayBeLoss)
	}
	slices.Reverse(rows)
	best := slices.IndexFunc(rows, func(r *compare.Row) bool { return r.Verdict == compare.Improved })
	switch open := slices.IndexFunc(rows, mayBeGain); {
	case best >= 0 && res.Outcome == compare.Pass:
		return about(rows[best], compare.Improved, advice.Shown)
	case best >= 0:
		return about(rows[best], compare.Unknown, advice.GainInDoubt)
	case open >= 0 && !slices.ContainsFunc(rows, mayGainMuch):
		return about(rows[open], compare.Unknown, advice.SmallGain)
	case open >= 0:
		return about(rows[open], compare.Unknown, advice.MayBeGain)
	case len(rows) == 0:
		return about(nil, compare.Unknown, advice.NothingCompared)
	}
	return about(rows[max(0, slices.IndexFunc(rows, func(r *compare.Row) bool { return r.RunsChange }))], compare.Same, advice.NoGain)
}

// mayBeGain is false in a benchmark that is raced only in case it loses.
func mayBeGain(r *compare.Row) bool { return r.RunsChange && r.MayGain() }

// mayGainMuch is false if twice the threshold is ruled out. No time could settle a gain that lies right at the threshold.
func mayGainMuch(r *compare.Row) bool {
	return mayBeGain(r) && stats.Exceeds(r.Gain().Hi, 2*r.Threshold)
}

func speedUp(r *compare.Row) float64 {
	estimate, _, _ := r.SpeedUp()
	return estimate
}

// bestFirst orders findings on the same benchmarks. Within a verdict it goes by the geometric mean.
func bestFirst(a, b advice.Finding) int {
	order := []compare.Verdict{compare.Improved, compare.Unknown, compare.Same, compare.Regressed, advice.Broken}
	return cmp.Or(slices.Index(order, a.Verdict)-slices.Index(order, b.Verdict), cmp.Compare(meanLog(b), meanLog(a)))
}

func meanLog(f advice.Finding) float64 {
	var sum, count float64
	for _, r := range f.Rows() {
		if r.Decides() {
			sum, count = sum+math.Log(speedUp(r)), count+1
		}
	}
	return sum / max(1, count)
}
