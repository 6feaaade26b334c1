package compare

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// The outcomes of a comparison.
const (
	Pass         = "pass"
	Fail         = "regressed"
	Inconclusive = "inconclusive"
	Broken       = "broken" // the change breaks a benchmark
)

// Conclude sets the outcome from the rows' verdicts. The reason ends with all that was left open.
func (res *Result) Conclude() {
	gating := res.rows((*Row).Gates)
	regressed := res.rows(func(r *Row) bool { return r.Gates() && r.Verdict == Regressed })
	tooFew := res.rows(func(r *Row) bool { return r.Gates() && r.Verdict == Unknown && r.tooFew })
	broken := res.rows(hasProblem(BrokenNow))
	verdict := fmt.Sprintf("no regression in %s", Count(len(gating), "row"))
	if len(regressed) > 0 {
		verdict = fmt.Sprintf("%d of %s regressed", len(regressed), Count(len(gating), "row"))
	}
	open, anyGap := res.leftOpen()
	res.Outcome = Inconclusive
	switch {
	case res.machines != "":
		res.Reason = "the results come from different machines: " + res.machines + " (--any-machine compares them anyway)"
		return
	case len(broken) > 0:
		res.Outcome, res.Reason = Broken, "the change breaks "+names(broken, nameOf)
		if len(gating) > 0 {
			res.Reason += "; otherwise " + verdict
		}
	case len(regressed) > 0:
		res.Outcome, res.Reason = Fail, verdict
	case !slices.ContainsFunc(res.Rows, func(r *Row) bool { return r.P != nil }):
		res.Reason = "the two sides have no row in common"
	case len(gating) == 0:
		res.Reason = "nothing was compared: every row in common is ignored, or has a unit with no known direction"
	case len(tooFew) > 0:
		res.Reason = fmt.Sprintf("too few samples in %d of %s: %s", len(tooFew), Count(len(gating), "row"), res.moreSamples())
	case res.paired && slices.ContainsFunc(res.Rows, (*Row).Suspect):
		res.Reason = "the time ran out before a likely regression was settled"
	case res.strict && anyGap:
		res.Reason = "no regression was found, but --strict leaves nothing open"
	default:
		res.Outcome, res.Reason = Pass, verdict+"; "+couldHide(res.rows((*Row).Decides))
	}
	res.Reason = strings.Join(append([]string{res.Reason}, open...), "; ")
}

func (res *Result) rows(keep func(*Row) bool) (kept []*Row) {
	for _, r := range res.Rows {
		if !r.Ignored && keep(r) {
			kept = append(kept, r)
		}
	}
	return kept
}

func hasProblem(problem string) func(*Row) bool {
	return func(r *Row) bool { return r.Problem == problem }
}

func (res *Result) moreSamples() string {
	if res.paired {
		return "give it more --time"
	}
	need := samplesNeeded(res.tests)
	return fmt.Sprintf("each side needs at least %d samples, so run with -count=%d or more", need, need)
}

func couldHide(rows []*Row) string {
	var worst float64
	for _, r := range rows {
		_, _, most := r.Worsening()
		worst = max(worst, most)
	}
	if math.IsInf(worst, +1) {
		return "a slowdown of any size could have hidden"
	}
	return fmt.Sprintf("a slowdown of up to %.1f%% could have hidden", max(0, math.Ceil(1000*worst-1e-9)/10))
}

// leftOpen describes what the verdicts do not cover. anyGap is what --strict refuses.
func (res *Result) leftOpen() (parts []string, anyGap bool) {
	unknown := res.rows(func(r *Row) bool { return r.Gates() && r.Verdict == Unknown })
	if len(unknown) > 0 {
		parts = append(parts, Count(len(unknown), "row")+" unknown")
	}
	likely := slices.DeleteFunc(unknown, func(r *Row) bool { return r.derived || r.tooFew || !r.LooksWorse() })
	if slices.SortStableFunc(likely, func(a, b *Row) int { return cmp.Compare(*a.P, *b.P) }); len(likely) > 0 {
		parts = append(parts, "may have regressed: "+names(likely, withChange))
	}
	list := func(what string, keep func(*Row) bool) {
		if rows := res.rows(keep); len(rows) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s: %s", len(distinct(rows, qualified)), what, names(rows, nameOf)))
		}
	}
	list("removed", func(r *Row) bool { return r.Verdict == Removed && r.Problem == "" })
	list("skipped on one side", hasProblem(Skipped))
	list("broken on the base", hasProblem(BrokenOnBase))
	list("too slow for --time", hasProblem(TooSlow))
	list("with a name that changes from run to run", hasProblem(UnstableName))
	anyGap = len(parts) > 0
	list("added", func(r *Row) bool { return r.Verdict == Added })
	list("whose own source changed", func(r *Row) bool { return r.SourceChanged })
	if doubtful := res.rows(func(r *Row) bool { return r.P != nil && r.better == 0 }); len(doubtful) > 0 {
		parts = append(parts, "not gated, since the better direction is not known: "+names(doubtful, func(r *Row) string { return r.Unit }))
	}
	return parts, anyGap
}

func nameOf(r *Row) string    { return r.Name }
func qualified(r *Row) string { return r.Package + " " + r.Name }

func withChange(r *Row) string {
	if r.Delta == nil {
		return fmt.Sprintf("%s %s (from zero, p=%.3f)", r.Name, r.Unit, *r.P)
	}
	return fmt.Sprintf("%s %s (%+.1f%%, p=%.3f)", r.Name, r.Unit, 100**r.Delta, *r.P)
}

func distinct(rows []*Row, text func(*Row) string) (all []string) {
	seen := map[string]bool{}
	for _, r := range rows {
		if s := text(r); !seen[s] {
			seen[s], all = true, append(all, s)
		}
	}
	return all
}

func names(rows []*Row, text func(*Row) string) string {
	const most = 12 // the table has them all
	all := distinct(rows, text)
	if len(all) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(all[:most], ", "), len(all)-most)
	}
	return strings.Join(all, ", ")
}

// Count returns a number with its noun, such as "2 rows".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
