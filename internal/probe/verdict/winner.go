package verdict

import (
	"cmp"
	"math"
	"slices"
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

func (v *Verdict) contest(a, b string) *Contest { return newContest(v.deciding, a, b) }

func (v *Verdict) standing(name string) (s standing) {
	for _, c := range v.deciding {
		if !c.Judged() {
			continue
		}
		if worst, beaten := c.worstDefeat(name); beaten {
			s.worstLoss = max(s.worstLoss, worst.Loss)
		}
		s.total += math.Log1p(max(0, c.Variants[name].Loss))
	}
	s.standard = name == v.agenda.standard
	s.refuted = slices.ContainsFunc(v.Answers, func(a Answer) bool { return a.loser() == name })
	s.winless = true
	for _, rival := range v.agenda.competitors {
		c := v.contest(name, rival)
		s.outranked = s.outranked || c.outranks(rival)
		s.winless = s.winless && c.Pick != name && !c.outranks(name)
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
		v.Ending, v.Conclusive = Unopposed, true
		return
	}
	for _, rival := range rivals {
		c := v.contest(leader, rival)
		if !v.tied(c, standings[rival]) {
			continue
		}
		v.Tied = append(v.Tied, rival)
		// "Equal" speaks only of the required cells; a tie speaks of all.
		if c.State != Equal || slices.ContainsFunc(c.Unresolved(), func(r Reading) bool { return !r.Brief }) {
			v.Open = append(v.Open, rival)
			if widest := c.Widest(); widest != nil && (v.Doubt == nil || widest.Reach() > v.Doubt.Widest().Reach()) {
				v.Doubt = c
			}
		}
	}
	switch {
	case len(v.Tied) < len(rivals):
		v.Ending, v.Winner, v.Conclusive = Won, &leader, true
		v.findWeaknesses()
	case len(v.Open) == 0:
		v.Ending, v.Tied, v.Conclusive = NoDifference, append([]string{leader}, rivals...), true
	default:
		v.Ending, v.Tied = Undecided, append([]string{leader}, rivals...)
	}
}

// tied reports whether the leader, c.A, cannot be told from a rival.
func (v *Verdict) tied(c *Contest, rival standing) bool {
	switch {
	case rival.refuted || c.State == Depends || c.outranks(c.A):
		return false
	case c.State == Equal || slices.Contains(pairsOf(v.agenda.contrasts), pairOf(c.A, c.B)):
		return true
	}
	return !rival.outranked
}

// findWeaknesses notes where the winner loses, or starves workers.
func (v *Verdict) findWeaknesses() {
	for _, c := range v.deciding {
		if worst, beaten := c.worstDefeat(*v.Winner); beaten && c.Judged() {
			v.Flips = append(v.Flips, worst)
		}
		if slices.Contains(c.Starving, *v.Winner) {
			v.Starves = c
		}
	}
}
