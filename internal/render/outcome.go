package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// Headline gives a comparison's outcome and its reason.
func Headline(res *compare.Result) string { return capital(string(res.Outcome)) + ": " + Why(res) }

// Why gives the reason for a comparison's outcome. It ends with all that was left open.
func Why(res *compare.Result) string {
	switch res.Ending {
	case compare.Interrupted:
		return interrupted
	case compare.DifferentMachines:
		return "the results come from different machines: " + differences(res) + " (--any-machine compares them anyway)"
	case compare.EmptyShard:
		return "this shard has no benchmark"
	}
	return strings.Join(slices.Concat([]string{conclusion(res), coverage(res)}, leftOpen(res)), "; ")
}

const interrupted = "interrupted before the end"

func differences(res *compare.Result) string {
	quoted := func(values []string) string { return `"` + strings.Join(values, `" and "`) + `"` }
	return strings.Join(each(res.Machines, func(d compare.Difference) string {
		if d.Key == compare.Procs {
			return fmt.Sprintf("the names end in %s and in %s, so GOMAXPROCS differs", quoted(d.Values[0]), quoted(d.Values[1]))
		}
		return fmt.Sprintf("%s is %s in %s and %s in %s", d.Key, quoted(d.Values[0]), res.Inputs[0], quoted(d.Values[1]), res.Inputs[1])
	}), "; ")
}

func conclusion(res *compare.Result) string {
	gating := len(res.Where((*compare.Row).Gates))
	tally := "no regression"
	if regressed := len(res.Where(compare.Fails)); regressed > 0 {
		tally = fmt.Sprintf("%d of %s regressed", regressed, count(gating, "row"))
	}
	switch res.Outcome {
	case compare.Broken:
		breaks := "the change breaks " + names(res.Where(compare.Has(compare.BrokenNow)), nameOf)
		if gating == 0 {
			return breaks
		}
		return breaks + ", and otherwise " + tally
	case compare.Fail:
		return tally
	case compare.Pass:
		if gating == 0 && len(res.Where(func(r *compare.Row) bool { return r.Verdict != compare.Untouched })) == 0 {
			return "the change cannot affect any benchmark"
		}
		return tally
	}
	switch paired := res.SamplesNeeded == 0; res.Ending {
	case compare.NothingInCommon:
		return "the two sides have no row in common"
	case compare.NothingGates:
		return "nothing was compared: every row in common is ignored, or has a unit with no known direction"
	case compare.TooFewSamples:
		cure := "give it more --time"
		if !paired {
			cure = fmt.Sprintf("each side needs at least %d samples, so run with -count=%[1]d or more", res.SamplesNeeded)
		}
		return fmt.Sprintf("too few samples in %d of %s: %s", len(res.Where(compare.LacksSamples)), count(gating, "row"), cure)
	case compare.NothingDecided:
		if paired {
			return "no time or count was decided for the code that changed: give it more --time, or a narrower --bench"
		}
		return "no time was decided: it takes a higher -count or a quieter machine, or use probe ab"
	case compare.LikelyRegression:
		if paired {
			return "the time ran out before a likely regression was settled"
		}
		return "a row is slower, but it takes a higher -count to tell whether that is beyond the threshold"
	}
	return "no regression was found, but --strict leaves nothing open"
}

// coverage counts the rows that could fail the comparison, or would if they had been measured.
func coverage(res *compare.Result) string {
	n := func(keep func(*compare.Row) bool) int { return len(res.Where(keep)) }
	text := count(n(compare.Decided), "row") + " decided"
	if counted := n(func(r *compare.Row) bool { return r.Gates() && r.DecidedBy == compare.ByInstructions }); counted > 0 {
		text += fmt.Sprintf(" (%d by instructions)", counted)
	}
	if res.SamplesNeeded == 0 { // only a race knows of the code
		text += fmt.Sprintf(", %d untouched", n(func(r *compare.Row) bool { return r.Verdict == compare.Untouched }))
	}
	return text + fmt.Sprintf(", %d open", n(func(r *compare.Row) bool { return r.Open() || r.Problem != "" && r.Verdict == compare.Unknown }))
}

func couldHide(worst float64) string {
	if math.IsInf(worst, +1) {
		return "a slowdown of any size could have hidden"
	}
	return fmt.Sprintf("a slowdown of up to %.1f%% could have hidden", max(0, math.Ceil(1000*worst-1e-9)/10))
}

// leftOpen describes what the verdicts do not cover.
func leftOpen(res *compare.Result) (parts []string) {
	if res.Outcome == compare.Pass && len(res.Where((*compare.Row).Gates)) > 0 {
		parts = append(parts, couldHide(res.CouldHide()))
	}
	likely := res.Where(compare.MayHaveRegressed)
	if slices.SortStableFunc(likely, func(a, b *compare.Row) int { return cmp.Compare(*a.P, *b.P) }); len(likely) > 0 {
		parts = append(parts, "may have regressed: "+names(likely, withChange))
	}
	list := func(what string, keep func(*compare.Row) bool) {
		if rows := res.Where(keep); len(rows) > 0 {
			benchmarks := distinct(each(rows, func(r *compare.Row) string { return r.Package + " " + r.Name }))
			parts = append(parts, fmt.Sprintf("%d %s: %s", len(benchmarks), what, names(rows, nameOf)))
		}
	}
	list("removed", func(r *compare.Row) bool { return r.Verdict == compare.Removed && r.Problem == "" })
	list("skipped on one side", compare.Has(compare.Skipped))
	list("broken on the base", compare.Has(compare.BrokenOnBase))
	list("too slow for --time", compare.Has(compare.TooSlow))
	list("with a name that changes from run to run", compare.Has(compare.UnstableName))
	list("added", func(r *compare.Row) bool { return r.Verdict == compare.Added })
	list("whose own source changed", func(r *compare.Row) bool { return r.SourceChanged })
	if doubtful := res.Where(func(r *compare.Row) bool { return r.P != nil && !r.HasDirection() }); len(doubtful) > 0 {
		parts = append(parts, "not gated, since the better direction is not known: "+names(doubtful, func(r *compare.Row) string { return r.Unit }))
	}
	return parts
}

func nameOf(r *compare.Row) string { return r.Name }

func names(rows []*compare.Row, text func(*compare.Row) string) string {
	return some(distinct(each(rows, text)))
}

func withChange(r *compare.Row) string {
	if r.Delta == nil {
		return fmt.Sprintf("%s %s (from zero, p=%.3f)", r.Name, r.Unit, *r.P)
	}
	return fmt.Sprintf("%s %s (%+.1f%%, p=%.3f)", r.Name, r.Unit, 100**r.Delta, *r.P)
}
