package compare

import (
	"cmp"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/benchin"
)

// An Outcome chooses the exit code.
type Outcome string

// The outcomes.
const (
	Pass         Outcome = "pass"
	Fail         Outcome = "regressed"
	Inconclusive Outcome = "inconclusive"
	Broken       Outcome = "broken" // the change breaks a benchmark
)

// An Ending is why a comparison is inconclusive.
type Ending int

// The endings.
const (
	Concluded Ending = iota
	DifferentMachines
	NothingInCommon
	NothingGates
	TooFewSamples
	LikelyRegression
	NothingDecided
	StrictlyOpen
	Interrupted
	EmptyShard // which passes
)

func (res *Result) conclude(o Options) {
	some := func(keep func(*Row) bool) bool { return len(res.Where(keep)) > 0 }
	untouched := slices.ContainsFunc(res.Rows, func(r *Row) bool { return r.Verdict == Untouched })
	res.Outcome = Inconclusive
	switch {
	case res.Machines != nil:
		res.Ending = DifferentMachines
	case some(Has(BrokenNow)):
		res.Outcome = Broken
	case some(Fails):
		res.Outcome = Fail
	case !untouched && !some(Has(TooSlow)) && !slices.ContainsFunc(res.Rows, func(r *Row) bool { return r.P != nil }):
		res.Ending = NothingInCommon
	case !untouched && !some(Has(TooSlow)) && !some((*Row).Gates):
		res.Ending = NothingGates
	case some(LacksSamples):
		res.Ending = TooFewSamples
	case some(func(r *Row) bool { return r.Suspect }):
		res.Ending = LikelyRegression
	case res.decidesNothing():
		res.Ending = NothingDecided
	case o.Strict && some(func(r *Row) bool { return r.Open() || r.Problem != "" || r.Verdict == Removed }):
		res.Ending = StrictlyOpen
	default:
		res.Outcome = Pass
	}
}

// decidesNothing reports whether all is open that could show the changed code to be slower. Steady allocations say nothing of that.
func (res *Result) decidesNothing() bool {
	rows := res.Where(func(r *Row) bool { return r.Decides() || r.Problem != "" })
	narrow := func(keep func(*Row) bool) {
		rows = slices.DeleteFunc(rows, func(r *Row) bool { return !keep(r) })
	}
	if slices.ContainsFunc(rows, func(r *Row) bool { return r.RunsChange }) {
		narrow(func(r *Row) bool { return r.RunsChange })
	}
	if slices.ContainsFunc(rows, func(r *Row) bool { return r.Decides() && r.isSpeed() }) { // some benchmarks report only units of their own
		narrow((*Row).isSpeed)
	}
	return len(rows) > 0 && !slices.ContainsFunc(rows, Decided)
}

// Interrupt marks a comparison that was cut short. Only a regression stands.
func (res *Result) Interrupt() {
	if res.Outcome != Fail {
		res.Outcome, res.Ending = Inconclusive, Interrupted
	}
}

// Where returns the rows that are not ignored, and that keep accepts.
func (res *Result) Where(keep func(*Row) bool) (kept []*Row) {
	for _, r := range res.Rows {
		if !r.Ignored && keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

// Has accepts the rows with a problem.
func Has(p Problem) func(*Row) bool { return func(r *Row) bool { return r.Problem == p } }

// Fails accepts the rows that fail the comparison.
func Fails(r *Row) bool { return r.Gates() && r.Verdict == Regressed }

// Decided accepts the rows in which a regression is shown or ruled out.
func Decided(r *Row) bool { return r.Gates() && !r.Open() }

// LacksSamples accepts the rows that are open, and could be nothing else with so few samples.
func LacksSamples(r *Row) bool { return r.Open() && r.tooFew && cmp.Or(r.time, r).count == nil }

// MayHaveRegressed accepts the rows that are open, and look worse.
func MayHaveRegressed(r *Row) bool { return r.Open() && r.Decides() && !r.tooFew && r.LooksWorse() }

// CouldHide returns the largest slowdown that the intervals allow, as a fraction. It may be infinite.
func (res *Result) CouldHide() (worst float64) {
	for _, r := range res.Where((*Row).Decides) {
		worst = max(worst, -r.Gain().Lo)
	}
	return worst
}

// ByBenchmark returns the rows of each record.
func (res *Result) ByBenchmark() map[benchin.Benchmark][]*Row {
	rows := map[benchin.Benchmark][]*Row{}
	for _, r := range res.Rows {
		id := benchin.Benchmark{Package: r.Package, Name: r.Benchmark}
		rows[id] = append(rows[id], r)
	}
	return rows
}
