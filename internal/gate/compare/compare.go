// Package compare turns samples into verdicts: two sets of them by [Compare], and rounds of pairs by [Paired].
// The two differ only in how a row gets its interval.
package compare

import (
	"maps"
	"math"
	"slices"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// A Result is a whole comparison.
type Result struct {
	Outcome  Outcome
	Ending   Ending
	Rows     []*Row
	Remarks  []notice.Notice // what a reviewer must see, though it does not gate
	Warnings []notice.Notice
	Settle   []string // the words of a command that would settle what is open
	Seed     int      // that repeats the layouts and the order of a race

	Machines []Difference // between those of the two sides
	Inputs   [2]string    // their names
	// SamplesNeeded is the fewest that a side must have. It is zero for pairs, of which more can be taken.
	SamplesNeeded int
}

// Compare judges after against before.
func Compare(before, after *benchin.Set, o Options) *Result {
	res := &Result{Inputs: [2]string{before.Name, after.Name}}
	for _, line := range slices.Concat(before.Unreadable, after.Unreadable) {
		res.Warnings = append(res.Warnings, notice.Notice{Kind: notice.Unreadable, Detail: line})
	}
	res.checkMachines(before, after, o)
	before, after = res.align(before, after, o)
	var ranks stats.RankTest
	res.Rows = makeRows(before, after, o, func(r *Row, x, y *benchmath.Sample) {
		lo, hi := ranks.Shift(x.Values, y.Values)
		r.P, r.change.Lo, r.change.Hi = new(ranks.P(x, y)), min(r.change.Mean, r.relative(lo)), max(r.change.Mean, r.relative(hi))
	})
	ps := pValues(res.Rows)
	cutoff := stats.Holm(ps)
	res.SamplesNeeded = stats.SamplesNeeded(len(ps))
	judgeRows(res.Rows, func(r *Row) {
		r.tooFew = !r.Exact && !stats.CanReject(r.OldSamples, r.NewSamples, len(ps))
		r.judge(cutoff, cutoff)
	})
	for _, r := range res.Rows {
		switch {
		case r.Verdict == Added && before.HasSkipped(r.Key()):
			r.Verdict, r.Problem, r.Note = Unknown, Skipped, &notice.Notice{Kind: notice.SkippedIn, Name: before.Name}
		case r.Verdict == Removed && after.HasSkipped(r.Key()):
			r.Problem, r.Note = Skipped, &notice.Notice{Kind: notice.SkippedIn, Name: after.Name}
		case r.P != nil && res.Machines != nil:
			r.doubt(notice.DifferentMachines)
		}
	}
	res.Remarks = o.Unused(res.Rows)
	res.conclude(o)
	return res
}

// An estimator gives a row that has samples on both sides its p-value, and the interval of its change.
type estimator func(r *Row, before, after *benchmath.Sample)

func makeRows(before, after *benchin.Set, o Options, estimate estimator) []*Row {
	units := benchfmt.UnitMetadataMap{}
	maps.Copy(units, before.Units)
	maps.Copy(units, after.Units)
	directions := map[string]int{}
	rows := []*Row{}
	add := func(key benchin.Key) {
		if _, known := directions[key.Unit]; !known {
			directions[key.Unit] = direction(units, key.Unit)
		}
		r := newRow(key, o)
		r.better = directions[key.Unit]
		r.measure(units.GetAssumption(key.Unit), before.Values[key], after.Values[key], estimate)
		rows = append(rows, r)
	}
	for _, key := range before.Keys {
		add(key)
	}
	for _, key := range after.Keys {
		if before.Values[key] == nil {
			add(key)
		}
	}
	link(rows)
	return rows
}

// pValues returns those of the tests that the correction must allow for.
func pValues(rows []*Row) (ps []float64) {
	for _, r := range rows {
		if r.Decides() && !r.Exact {
			ps = append(ps, *r.P)
		}
	}
	return ps
}

// judgeRows judges those that have both sides. A rate gets the verdict of its time.
func judgeRows(rows []*Row, judge func(*Row)) {
	for _, r := range rows {
		if r.P != nil && r.time == nil && !r.advises {
			judge(r)
		}
	}
	for _, r := range rows {
		if r.time != nil {
			r.Verdict, r.Note, r.DecidedBy, r.tooFew = r.time.Verdict, r.time.Note, r.time.DecidedBy, r.time.tooFew
		}
	}
}

// link joins the rows of a benchmark that are judged together.
func link(rows []*Row) {
	compared := map[benchin.Key]*Row{}
	for _, r := range rows {
		if r.P != nil {
			compared[r.Key()] = r
		}
	}
	for key, r := range compared {
		sibling := func(unit string) *Row { return compared[benchin.Key{Package: key.Package, Name: key.Name, Unit: unit}] }
		switch time := sibling(Time); {
		case key.Unit == "allocs/op":
			r.bytes = sibling("B/op")
		case key.Unit == "B/s" && time != nil && !r.ownThreshold && r.repeats(time):
			r.time, r.Threshold = time, time.Threshold
		}
	}
}

// repeats reports whether a row in B/s says what the time that go test computed it from does. It
// does not if the bytes of an operation have changed.
func (r *Row) repeats(time *Row) bool {
	const rounding, printedStep = 0.002, 0.01e6 // of a printed time, as a fraction, and of a printed rate
	oldBytes, newBytes := r.most[0]*time.least[0], r.most[1]*time.least[1]
	return r.better > 0 && time.better < 0 && math.Abs(newBytes-oldBytes) <= rounding*oldBytes+printedStep*max(time.least[0], time.least[1])
}
