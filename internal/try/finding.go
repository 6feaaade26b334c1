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
	"github.com/spinwright/spinwright/internal/try/advice"
)

var steps = map[race.Goal]notice.Kind{race.FindEither: notice.Racing, race.ConfirmGain: notice.Confirming, race.FindLoss: notice.LookingForLoss}

func isLoss(f advice.Finding) bool {
	return f.Verdict == compare.Regressed || f.Verdict == advice.Broken
}

// race measures a variant against the plain build, for at most so long. Building comes on top.
func (s *session) race(ctx context.Context, v variant, benchmarks []*race.Benchmark, goal race.Goal, limit time.Duration) (advice.Finding, error) {
	if len(benchmarks) == 0 {
		return advice.Finding{Verdict: compare.Unknown, Basis: advice.NotLinked}, nil
	}
	noTime := advice.Finding{Verdict: compare.Unknown, Basis: advice.NoTime}
	if limit <= 0 {
		return noTime, nil
	}
	s.Step(notice.Notice{Kind: steps[goal], Change: v.Change, Count: len(benchmarks)})
	binaries, err := s.against(ctx, v, benchmarks)
	if err != nil {
		return advice.Finding{}, err
	}
	for _, p := range binaries.Pairs {
		if err := p.Sides[gobuild.New].Err; err != nil {
			return advice.Finding{Verdict: advice.Broken, Basis: advice.Unbuilt, Detail: err.Error()}, nil //nolint:nilerr // It is the finding.
		}
	}
	began := time.Now()
	raced, err := race.Run(ctx, binaries, benchmarks, race.Options{
		Time: limit, Goal: goal, Compare: s.Compare, Change: v.Change,
		Benchtime: s.builder.Benchtime, LeastRounds: s.builder.Count, Seed: s.builder.Seed, Progress: s.progress,
	})
	s.spent += time.Since(began)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return advice.Finding{}, err
	}
	res := race.Judge(raced, s.Compare)
	if len(res.Rows) > 0 && len(res.Where(compare.Has(compare.TooSlow))) == len(res.Rows) {
		return noTime, nil
	}
	s.warn(res.Warnings...)
	return interpret(res), nil
}

// interpret calls a race a gain only if some row is faster beyond doubt, and none is slower or likely to be.
func interpret(res *compare.Result) advice.Finding {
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
	if i := slices.IndexFunc(rows, func(r *compare.Row) bool { return r.Suspect }); i >= 0 {
		return about(rows[i], compare.Unknown, advice.MayBeLoss)
	}
	slices.Reverse(rows)
	best := slices.IndexFunc(rows, func(r *compare.Row) bool { return r.Verdict == compare.Improved })
	switch open := slices.IndexFunc(rows, (*compare.Row).MayGain); {
	case best >= 0 && res.Outcome == compare.Pass:
		return about(rows[best], compare.Improved, advice.Shown)
	case best >= 0:
		return about(rows[best], compare.Unknown, advice.GainInDoubt)
	case open >= 0:
		return about(rows[open], compare.Unknown, advice.MayBeGain)
	case len(rows) == 0:
		return about(nil, compare.Unknown, advice.NothingCompared)
	}
	return about(rows[0], compare.Same, advice.NoGain)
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
