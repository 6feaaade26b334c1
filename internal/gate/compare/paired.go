package compare

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// A Round is one sample of a benchmark on each side, taken one straight after another.
type Round struct {
	Layout            int
	Old, New, Control *benchin.Sample // any may be nil; the control is the old side in another layout
}

// A Record is all that is known of one benchmark.
type Record struct {
	benchin.Benchmark          // without GOMAXPROCS
	Results           []string // its names with GOMAXPROCS, of which -cpu makes several
	Rounds            []Round
	Trouble           *Trouble // nil, unless it cannot be compared
	Counts            Counts
	Method            []notice.Notice // for its rows of time
	Untouched         bool            // the change cannot affect it
	RunsChange        bool            // it seems to run code that changed
	SourceChanged     bool            // its own
}

// Trouble is why a benchmark cannot be compared.
type Trouble struct {
	Problem     Problem
	Note        notice.Notice
	SeemsSlower bool // it is TooSlow only since the change
}

// Paired judges benchmarks, and gives their rows in the order of their names.
//
// A round's two samples met the same machine, so only their ratio counts. Rounds of one
// layout share its luck, so each layout gives one value.
func Paired(records []Record, o Options) *Result {
	res := &Result{Rows: []*Row{}}
	for _, record := range records {
		for _, r := range record.rows(o) {
			r.Benchmark, r.RunsChange, r.SourceChanged = record.Name, record.RunsChange, record.SourceChanged
			res.Rows = append(res.Rows, r)
		}
	}
	cutoff := stats.Holm(pValues(res.Rows))
	judgeRows(res.Rows, func(r *Row) {
		if r.judge(cutoff, stats.Risk); r.Verdict == Regressed && r.controlMoved && !r.Exact {
			r.doubt(notice.ControlMoved)
			r.Suspect = r.Decides()
		}
		r.Settled = r.Settled && r.Verdict != Unknown
		r.decide()
	})
	slices.SortStableFunc(res.Rows, func(a, b *Row) int { return cmp.Or(cmp.Compare(a.Package, b.Package), ByName(a.Name, b.Name)) })
	res.conclude(o)
	return res
}

func (b Record) rows(o Options) (rows []*Row) {
	if b.Trouble == nil && !b.Untouched {
		return b.withCounts(b.measured(o), o)
	}
	if len(b.Results) == 0 {
		b.Results = []string{b.Name}
	}
	for _, name := range b.Results {
		r := newRow(benchin.Key{Package: b.Package, Name: name, Unit: Time}, o)
		if r.Verdict = Untouched; !b.Untouched {
			r.Verdict, r.Problem, r.Note, r.Suspect = Unknown, b.Trouble.Problem, &b.Trouble.Note, b.Trouble.SeemsSlower && !r.Ignored
		}
		rows = append(rows, r)
	}
	return rows
}

func (b Record) measured(o Options) []*Row {
	before, after := benchin.NewSet(""), benchin.NewSet("")
	for _, round := range b.Rounds {
		before.Merge(b.Package, round.Old)
		after.Merge(b.Package, round.New)
	}
	return makeRows(before, after, o, func(r *Row, _, _ *benchmath.Sample) {
		estimate, asFractions := r.estimate(b.Rounds, func(round Round) *benchin.Sample { return round.Old })
		r.P, r.change = new(estimate.P()), asFractions(estimate.Interval(stats.Final, 1))
		if last := b.Rounds[len(b.Rounds)-1].New; last != nil {
			r.iterations = last.Iterations()
		}
		r.Layouts, r.tooFew = r.change.N, !r.change.Known()
		r.Settled = asFractions(estimate.Interval(stats.Sequential, 1)).Word(r.Threshold) != stats.Unknown

		// A regression stands only if it is one from the control too.
		estimate, asFractions = r.estimate(b.Rounds, func(round Round) *benchin.Sample { return round.Control })
		fromControl := r.asGain(asFractions(estimate.Interval(stats.Final, 1)))
		r.controlMoved = fromControl.N > 0 && !stats.Exceeds(-fromControl.Mean, r.Threshold)
	})
}

// estimate compares the new side with another, on a scale where noise is symmetric. It also returns the way back from that scale.
func (r *Row) estimate(rounds []Round, other func(Round) *benchin.Sample) (stats.Estimate, func(stats.Interval) stats.Interval) {
	differences, logs, positive := map[int][]float64{}, map[int][]float64{}, true
	for _, round := range rounds {
		before, wasThere := other(round).Value(r.Name, r.Unit)
		if after, isThere := round.New.Value(r.Name, r.Unit); wasThere && isThere {
			differences[round.Layout] = append(differences[round.Layout], after-before)
			logs[round.Layout] = append(logs[round.Layout], math.Log(after)-math.Log(before))
			positive = positive && before > 0 && after > 0
		}
	}
	byLayout, toFraction := logs, math.Expm1
	if !positive {
		byLayout, toFraction = differences, r.relative
	}
	return stats.Grouped(slices.Collect(maps.Values(byLayout))), func(i stats.Interval) stats.Interval {
		if math.IsInf(i.Reach(), 0) {
			return stats.Unbounded(toFraction(i.Mean), i.N)
		}
		return stats.Interval{Mean: toFraction(i.Mean), Lo: toFraction(i.Lo), Hi: toFraction(i.Hi), N: i.N}
	}
}

var digitsOrNot = regexp.MustCompile(`\d+|\D`)

// ByName puts 9 before 10. The order in which benchmarks run would not do, since it may be a map's.
func ByName(a, b string) int {
	return cmp.Or(slices.CompareFunc(digitsOrNot.FindAllString(a, -1), digitsOrNot.FindAllString(b, -1), func(a, b string) int {
		if a[0]-'0' < 10 && b[0]-'0' < 10 {
			a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
			return cmp.Or(len(a)-len(b), cmp.Compare(a, b))
		}
		return cmp.Compare(a, b)
	}), cmp.Compare(a, b))
}
