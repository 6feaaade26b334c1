package try

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/ab"
	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A finding is what one race showed.
type finding struct {
	verdict string       // Improved, Regressed, Same, Unknown or Broken, of package compare
	reason  string       // such as "Get-2 is 1.52 times as fast (1.40 to 1.61)"
	row     *compare.Row // that the reason is about, or nil
	rows    []*compare.Row
}

var verbs = map[ab.Goal]string{ab.FindEither: "racing", ab.ConfirmGain: "confirming", ab.FindLoss: "looking for the loss in"}

func (f finding) isLoss() bool { return f.verdict == compare.Regressed || f.verdict == compare.Broken }

func (s *session) race(ctx context.Context, v *ab.Variant, benchmarks []*ab.Benchmark, goal ab.Goal, limit time.Duration) (finding, error) {
	none := []*compare.Row{}
	if len(benchmarks) == 0 {
		return finding{verdict: compare.Unknown, reason: "no benchmark links it", rows: none}, nil
	}
	if limit <= 0 {
		return finding{verdict: compare.Unknown, reason: "no time was left", rows: none}, nil
	}
	s.Log(fmt.Sprintf("%s %s, on %s", verbs[goal], v.Name, compare.Count(len(benchmarks), "benchmark")))
	res, took, err := s.suite.Race(ctx, v, benchmarks, goal, limit)
	s.spent += took
	switch {
	case ctx.Err() != nil:
		return finding{}, ctx.Err()
	case errors.Is(err, ab.ErrBuild):
		return finding{verdict: compare.Broken, reason: strings.Join(strings.Fields(err.Error()), " "), rows: none}, nil
	case errors.Is(err, ab.ErrTooShort):
		return finding{verdict: compare.Unknown, reason: "the time was too short for a race", rows: none}, nil
	case err != nil:
		return finding{}, err
	}
	return interpret(res), nil
}

// interpret calls a race a gain only if some row is faster beyond doubt, and none is slower or likely to be.
func interpret(res *compare.Result) finding {
	about := func(verdict string, row *compare.Row, remark string) finding {
		return finding{verdict, describe(row) + remark, row, res.Rows}
	}
	// The slowest comes first.
	rows := slices.DeleteFunc(slices.Clone(res.Rows), func(r *compare.Row) bool { return !r.Decides() })
	slices.SortStableFunc(rows, func(a, b *compare.Row) int { return cmp.Compare(speedUp(a), speedUp(b)) })
	has := func(verdict string) func(*compare.Row) bool {
		return func(r *compare.Row) bool { return r.Verdict == verdict }
	}
	if i := slices.IndexFunc(res.Rows, func(r *compare.Row) bool { return r.Problem == compare.BrokenNow && !r.Ignored }); i >= 0 {
		return finding{compare.Broken, res.Rows[i].Name + " fails", res.Rows[i], res.Rows}
	}
	if i := slices.IndexFunc(rows, has(compare.Regressed)); i >= 0 {
		return about(compare.Regressed, rows[i], "")
	}
	if i := slices.IndexFunc(rows, (*compare.Row).Suspect); i >= 0 {
		return about(compare.Unknown, rows[i], ", which may be a loss")
	}
	slices.Reverse(rows)
	best, open := slices.IndexFunc(rows, has(compare.Improved)), slices.IndexFunc(rows, (*compare.Row).MayGain)
	switch {
	case best >= 0 && res.Outcome == compare.Pass:
		return about(compare.Improved, rows[best], "")
	case best >= 0:
		return about(compare.Unknown, rows[best], ", but "+res.Reason)
	case open >= 0:
		return about(compare.Unknown, rows[open], ", which may or may not be a gain")
	case len(rows) == 0:
		return finding{verdict: compare.Unknown, reason: "no benchmark could be compared in the time", rows: res.Rows}
	}
	return finding{compare.Same, fmt.Sprintf("no benchmark gains over %.3g%%; at best, %s", 100*rows[0].Threshold, describe(rows[0])), rows[0], res.Rows}
}

func speedUp(r *compare.Row) float64 {
	estimate, _, _ := r.SpeedUp()
	return estimate
}

func gainOf(r *compare.Row) *advice.Gain {
	estimate, least, most := r.SpeedUp()
	g := &advice.Gain{Benchmark: r.Name, Times: min(estimate, math.MaxFloat64)}
	if least > 0 && !math.IsInf(most, 0) {
		g.Interval = &[2]float64{least, most}
	}
	return g
}

func describe(r *compare.Row) string {
	g := gainOf(r)
	text := fmt.Sprintf("%s is %.2f times as fast", r.Name, g.Times)
	if r.Unit != "sec/op" {
		text = fmt.Sprintf("%s is %.2f times as good in %s", r.Name, g.Times, r.Unit)
	}
	if g.Interval == nil {
		return text + " (from too few samples)"
	}
	return text + fmt.Sprintf(" (%.2f to %.2f)", g.Interval[0], g.Interval[1])
}

// compare orders findings on the same benchmarks, the best first. Within a verdict it goes by the geometric mean.
func (f finding) compare(other finding) int {
	order := []string{compare.Improved, compare.Unknown, compare.Same, compare.Regressed, compare.Broken}
	return cmp.Or(slices.Index(order, f.verdict)-slices.Index(order, other.verdict), cmp.Compare(other.meanLog(), f.meanLog()))
}

func (f finding) meanLog() float64 {
	var sum, count float64
	for _, r := range f.rows {
		if r.Decides() {
			sum, count = sum+math.Log(speedUp(r)), count+1
		}
	}
	return sum / max(1, count)
}
