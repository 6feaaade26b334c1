package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A standing is what ranks a variant, in order of importance.
type standing struct {
	// refuted: a question by name picked the other side.
	refuted bool
	// outranked: some variant is the better choice beyond doubt.
	outranked bool
	// winless: it is the better choice against none. A variant that was too noisy to
	// lose must not win by that.
	winless   bool
	worstLoss float64
	// standard: it is the default, which stays ahead of its equals so that luck does not choose among them.
	standard bool
	total    float64 // of its estimated losses
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

func (s standing) compare(t standing) int {
	return cmp.Or(
		compareBools(s.refuted, t.refuted), compareBools(s.outranked, t.outranked), compareBools(s.winless, t.winless),
		cmp.Compare(s.worstLoss, t.worstLoss), compareBools(t.standard, s.standard), cmp.Compare(s.total, t.total))
}

func (v *Verdict) contest(a, b string) *contest { return newContest(v.deciding, a, b) }

func (v *Verdict) standing(name string) (s standing) {
	for _, c := range v.deciding {
		if !c.Judged() {
			continue
		}
		if worst, beaten := c.worstDefeat(name); beaten {
			s.worstLoss = max(s.worstLoss, worst.gain())
		}
		s.total += math.Log1p(max(0, c.Variants[name].Loss))
	}
	s.standard = name == v.agenda.standard
	s.refuted = slices.ContainsFunc(v.Answers, func(a Answer) bool { return a.loser() == name })
	s.winless = true
	for _, rival := range v.agenda.competitors {
		c := v.contest(name, rival)
		s.outranked = s.outranked || c.outranks(rival)
		s.winless = s.winless && c.pick != name && !c.outranks(name)
	}
	return s
}

// decide ranks the competitors, and names the winner and those that are tied with it.
func (v *Verdict) decide() {
	standings := map[string]standing{}
	var unjudged []string // in no cell; their lack of losses means nothing
	for _, name := range v.agenda.competitors {
		if !slices.ContainsFunc(v.deciding, func(c *Cell) bool { return c.Judged() && c.NsPerOp[name] > 0 }) {
			unjudged = append(unjudged, name)
			continue
		}
		standings[name] = v.standing(name)
		v.WorstLoss[name] = standings[name].worstLoss
		v.Ranking = append(v.Ranking, name)
	}
	slices.SortStableFunc(v.Ranking, func(a, b string) int { return standings[a].compare(standings[b]) })

	leader, rivals := v.Ranking[0], slices.Concat(v.Ranking[1:], unjudged)
	if len(rivals) == 0 {
		v.Conclusive, v.Reason = true, "no winner: only "+leader+" was measured"
		return
	}
	var doubtful []*contest
	for _, rival := range rivals {
		c := v.contest(leader, rival)
		if !v.tied(c, standings[rival]) {
			continue
		}
		v.Tied = append(v.Tied, rival)
		// "Equal" speaks only of the required cells; a tie speaks of all.
		if c.state != Equal || slices.ContainsFunc(c.unresolved(), func(r reading) bool { return !r.brief }) {
			v.Open = append(v.Open, rival)
			doubtful = append(doubtful, c)
		}
	}
	switch {
	case len(v.Tied) < len(rivals):
		v.Winner, v.Conclusive = &leader, true
		v.Reason = leader + " has the best worst case: " + worstCase(v.WorstLoss[leader]) + v.Caveats()
		v.findFlips()
	case len(v.Open) == 0:
		v.Tied, v.Conclusive = append([]string{leader}, rivals...), true
		v.Reason = "no difference: every variant is within 5% of " + leader + v.unjudgedCells()
	default:
		v.Tied = append([]string{leader}, rivals...)
		v.Reason = openReason(doubtful) + v.unjudgedCells()
	}
}

// tied reports whether the leader, c.a, cannot be told from a rival.
func (v *Verdict) tied(c *contest, rival standing) bool {
	switch {
	case rival.refuted || c.state == Depends || c.outranks(c.a):
		return false
	case c.state == Equal || slices.Contains(pairsOf(v.agenda.contrasts), pairOf(c.a, c.b)):
		return true
	}
	return !rival.outranked
}

func worstCase(loss float64) string {
	if loss == 0 {
		return "it is nowhere shown to lose"
	}
	return "it takes up to " + Percent(loss) + " longer"
}

// Caveats returns the clauses that qualify a winner.
func (v *Verdict) Caveats() string { return v.ties() + v.starvation() + v.unjudgedCells() }

func (v *Verdict) ties() (s string) {
	if equal := slices.DeleteFunc(slices.Clone(v.Tied), func(name string) bool { return slices.Contains(v.Open, name) }); len(equal) > 0 {
		s += "; tied with " + strings.Join(equal, ", ")
	}
	if len(v.Open) > 0 {
		s += "; not yet told from " + strings.Join(v.Open, ", ")
	}
	return s
}

func (v *Verdict) starvation() string {
	for _, c := range slices.Backward(v.deciding) {
		if slices.Contains(c.Starving, *v.Winner) {
			return fmt.Sprintf("; it starves workers at %v", c)
		}
	}
	return ""
}

func (v *Verdict) findFlips() {
	for _, c := range v.deciding {
		if worst, beaten := c.worstDefeat(*v.Winner); beaten && c.Judged() {
			v.Flips = append(v.Flips, fmt.Sprintf("at %v, %s takes %s longer than %s", c, *v.Winner, Percent(worst.gain()), worst.by))
		}
	}
}

// openReason gives the widest of the intervals that leave a verdict open.
func openReason(doubtful []*contest) string {
	var worst *contest
	for _, c := range doubtful {
		if c.widest() != nil && (worst == nil || c.widest().reach() > worst.widest().reach()) {
			worst = c
		}
	}
	s := "open: no variant is shown to be better, nor all to be within 5%"
	if worst == nil {
		return s
	}
	s += fmt.Sprintf("; %s over %s is %s", worst.a, worst.b, worst.widest())
	if need := worst.timeToSettle(); need > 0 {
		s += ", which would take " + about(need) + " to settle"
	}
	return s
}

// unjudgedCells names the cells that lack samples at every distance.
func (v *Verdict) unjudgedCells() string {
	var names []string
	for _, c := range v.Cells {
		if (c.Note == noteTooFew || c.Note == noteNoSample) && !slices.ContainsFunc(c.siblings, (*Cell).Judged) {
			names = append(names, c.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return "; too few samples at " + strings.Join(names, "; ")
}
