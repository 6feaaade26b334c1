package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// Title names a verdict.
func Title(v *verdict.Verdict) string {
	return join(" ", v.Question, onCores(v))
}

var obstacles = map[verdict.Obstacle]string{
	verdict.Emulated:      "the CPU is emulated, so timings say nothing about hardware",
	verdict.OneCPU:        "with one usable CPU, workers take turns and never contend",
	verdict.NoSample:      "no sample",
	verdict.TooFewSamples: "too few samples",
	verdict.Contradiction: "the comparisons contradict one another",
}

// CellNote says why a cell was not judged, if it was not.
func CellNote(c *verdict.Cell) string { return obstacles[c.Obstacle] }

func obstacle(v *verdict.Verdict) string {
	switch s := v.Shortfall; {
	case v.Obstacle != verdict.TooFewSamples:
		return obstacles[v.Obstacle]
	case s.Interrupted:
		return "interrupted before there were enough samples"
	case s.Refused:
		return fmt.Sprintf("%v is too short to conclude anything; it needs --time %v", s.Time, s.Need)
	case s.Need > 0:
		return fmt.Sprintf("too few samples counted in %v; it needs about --time %v", s.Time, s.Need)
	}
	return fmt.Sprintf("too few samples; each variant needs %d in a cell", stats.MinValues)
}

// Reason says how a verdict came out, and why.
func Reason(v *verdict.Verdict) string {
	switch v.Ending {
	case verdict.Obstructed:
		return "no winner: " + obstacle(v)
	case verdict.Unopposed:
		return "no winner: only " + v.Ranking[0] + " was measured"
	case verdict.Won:
		return *v.Winner + " has the best worst case: " + worstCase(v.WorstLoss[*v.Winner]) + caveats(v)
	case verdict.NoDifference:
		return "no difference: every variant is within 5% of " + v.Ranking[0] + unsampled(v)
	}
	s := "open: no variant is shown to be better, nor all to be within 5%"
	if c := v.Doubt; c != nil {
		s += fmt.Sprintf("; %s over %s is %s", c.A, c.B, figure(*c.Widest()))
		if need := c.TimeToSettle(); need > 0 {
			s += ", which would take " + about(need) + " to settle"
		}
	}
	return s + unsampled(v)
}

func worstCase(loss float64) string {
	if loss == 0 {
		return "it is nowhere shown to lose"
	}
	return "it takes up to " + Percent(loss) + " longer"
}

// caveats returns the clauses that qualify a winner.
func caveats(v *verdict.Verdict) string {
	equal := slices.DeleteFunc(slices.Clone(v.Tied), func(name string) bool { return slices.Contains(v.Open, name) })
	s := list("; tied with ", equal, ", ", "") + list("; not yet told from ", v.Open, ", ", "")
	if v.Starves != nil {
		s += "; it starves workers at " + v.Starves.Name
	}
	return s + unsampled(v)
}

func unsampled(v *verdict.Verdict) string {
	return list("; too few samples at ", each(v.Unsampled, (*verdict.Cell).String), "; ", "")
}

func flips(v *verdict.Verdict) []string {
	return each(v.Flips, func(d verdict.Defeat) string {
		return fmt.Sprintf("at %v, %s takes %s longer than %s", d.Cell, *v.Winner, Percent(d.Loss), d.By)
	})
}

// Recommended returns the sentence of a recommendation, and the setting that follows it, if any.
func Recommended(rec *verdict.Recommendation) (sentence, setting string) {
	if rec.Setting == "" {
		return "Keep the default: " + checks(rec) + ".", ""
	}
	return "Recommended, because " + checks(rec) + ":", "SPINWRIGHT=" + rec.Setting
}

func checks(rec *verdict.Recommendation) string {
	return strings.Join(each(rec.Checks, func(c verdict.Check) string { return c.Subject + " " + finding(c) }), "; ")
}

func finding(c verdict.Check) string {
	switch c.Finding {
	case verdict.NotTried:
		return "itself was not measured with another setting"
	case verdict.NotJudged:
		return "was not compared with its default (" + obstacle(c.Verdict) + ")"
	case verdict.Loses:
		return fmt.Sprintf("takes up to %s longer with %s (%v)", Percent(c.At.Lead()), c.Tried, c.At.Cell)
	case verdict.Equals:
		return "is within 5% of it with " + c.Tried
	case verdict.NotShownToGain:
		return "is not shown to be faster with " + c.Tried
	case verdict.GainsButMayLose:
		return fmt.Sprintf("is %s faster with %s at %v, but may be slower elsewhere", Percent(c.At.Lead()), c.Tried, c.At.Cell)
	case verdict.GainsButLostBefore:
		return fmt.Sprintf("is %s faster with %s at %v, but that setting lost in %s", Percent(c.At.Lead()), c.Tried, c.At.Cell, c.After)
	}
	return fmt.Sprintf("is up to %s faster with %s (%v), and nowhere shown to be slower", Percent(c.At.Lead()), c.Tried, c.At.Cell)
}

// FleetReason says how a question came out on several machines.
func FleetReason(f *verdict.FleetVerdict) string {
	silent := list("; no conclusion from machine ", each(f.Silent, func(i int) string { return strconv.Itoa(i + 1) }), ", ", "")
	switch {
	case f.Ending == verdict.FleetSilent:
		return "no winner: no machine reached a conclusion"
	case f.Ending == verdict.FleetDisjoint:
		return "no winner: the machines have no variant in common" + silent
	case f.Ending == verdict.FleetWon:
		return *f.Winner + " has the best worst case on any machine: " + worstCase(f.WorstLoss[*f.Winner]) + list("; not told from ", f.Tied, ", ", "") + silent
	case silent == "":
		return "no difference on any machine"
	}
	return "no winner: the machines that reached a conclusion found their variants equal" + silent
}
