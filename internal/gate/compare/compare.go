package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"golang.org/x/perf/benchfmt"
)

const alpha = 0.05

// A Result is a whole comparison.
type Result struct {
	Schema   int      `json:"schema"`
	Outcome  string   `json:"outcome"`
	Reason   string   `json:"reason"`
	Settle   string   `json:"settle,omitempty"` // a command that would settle what is open
	Warnings []string `json:"warnings,omitempty"`
	Rows     []*Row   `json:"rows"`

	tests    int  // that the correction allows for
	paired   bool // the samples were taken in pairs, and more can be
	strict   bool
	machines string // how they differ
}

// Compare judges after against before.
func Compare(before, after *Set, o Options) *Result {
	res := &Result{Schema: 1, Warnings: slices.Concat(before.Warnings, after.Warnings), strict: o.Strict}
	res.checkMachines(before, after, o)
	before, after = res.align(before, after, o)
	ranks := rankTest{pValues{}, map[[2]int]int{}}
	res.Rows = makeRows(before, after, o, ranks.estimate)
	res.judge(1)
	for _, r := range res.Rows {
		switch {
		case r.Verdict == Added && before.hasSkipped(r.Key()):
			r.Verdict, r.Problem, r.Note = Unknown, Skipped, "skipped in "+before.Name
		case r.Verdict == Removed && after.hasSkipped(r.Key()):
			r.Problem, r.Note = Skipped, "skipped in "+after.Name
		case r.P != nil && res.machines != "":
			r.Verdict, r.Note = Unknown, "different machines"
		}
	}
	res.Conclude()
	return res
}

// An estimator gives a row that has samples on both sides its p-value, and the interval of its change.
type estimator func(r *Row, before, after *benchSample)

func makeRows(before, after *Set, o Options, estimate estimator) []*Row {
	units := benchfmt.UnitMetadataMap{}
	maps.Copy(units, before.units)
	maps.Copy(units, after.units)
	directions := map[string]int{}
	rows := []*Row{}
	add := func(key Key) {
		if _, known := directions[key.Unit]; !known {
			directions[key.Unit] = direction(units, key.Unit)
		}
		r := NewRow(key, o)
		r.better = directions[key.Unit]
		r.measure(units.GetAssumption(key.Unit), before.values[key], after.values[key], estimate)
		rows = append(rows, r)
	}
	for _, key := range before.keys {
		add(key)
	}
	for _, key := range after.keys {
		if before.values[key] == nil {
			add(key)
		}
	}
	return rows
}

// judge gives each row its verdict. The samples were looked at up to so many times.
func (res *Result) judge(looks int) {
	times := timesOfRates(res.Rows)
	var tested []*Row
	for _, r := range res.Rows {
		if r.Gates() && !r.exact && times[r] == nil {
			tested = append(tested, r)
		}
	}
	res.tests = len(tested)
	cutoff := holm(tested, alpha/float64(looks))
	for _, r := range res.Rows {
		if r.P == nil {
			continue
		}
		if !res.paired {
			r.tooFew = !r.exact && leastP(r.OldSamples, r.NewSamples) > alpha/float64(max(1, res.tests))
		}
		r.judge(r.exact || *r.P <= cutoff)
	}
	for rate, time := range times {
		rate.Verdict, rate.Note, rate.tooFew, rate.derived = time.Verdict, time.Note, time.tooFew, true
	}
}

// holm returns the largest p-value that is significant. It keeps the chance of any false alarm under the level.
func holm(tested []*Row, level float64) float64 {
	slices.SortFunc(tested, func(a, b *Row) int { return cmp.Compare(*a.P, *b.P) })
	cutoff := level / float64(max(1, len(tested)))
	for i, r := range tested {
		if *r.P > level/float64(len(tested)-i) {
			break
		}
		cutoff = max(cutoff, *r.P)
	}
	return cutoff
}

// timesOfRates finds, for each row in B/s, the row in sec/op that go test computed it from. The
// two are one test, unless the bytes of an operation have changed.
func timesOfRates(rows []*Row) map[*Row]*Row {
	const rounding, printedStep = 0.002, 0.01e6 // of a printed time, as a fraction, and of a printed rate
	rates := map[Key]*Row{}
	for _, r := range rows {
		if r.Unit == "B/s" && r.P != nil && r.better > 0 {
			rates[Key{r.Package, r.Name, "sec/op"}] = r
		}
	}
	times := map[*Row]*Row{}
	for _, time := range rows {
		rate := rates[time.Key()]
		if rate == nil || time.P == nil || time.better >= 0 {
			continue
		}
		oldBytes, newBytes := rate.best[0]*time.best[0], rate.best[1]*time.best[1]
		if math.Abs(newBytes-oldBytes) <= rounding*oldBytes+printedStep*max(time.best[0], time.best[1]) {
			times[rate] = time
		}
	}
	return times
}
