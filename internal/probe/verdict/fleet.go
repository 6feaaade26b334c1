package verdict

import (
	"cmp"
	"slices"
)

// A FleetVerdict answers one question for several machines at once.
type FleetVerdict struct {
	Question string  `json:"question"`
	Winner   *string `json:"winner"`
	// Tied lists the variants that no machine tells from its own winner.
	Tied []string `json:"tied,omitempty"`
	// WorstLoss has the variants that every machine measured.
	WorstLoss map[string]float64 `json:"worst_loss"`

	Ending   FleetEnding   `json:"-"`
	Silent   []int         `json:"-"` // the machines that reached no conclusion
	Columns  []FleetColumn `json:"-"`
	Variants []string      `json:"-"` // all of them, best first
}

// A FleetEnding is how a FleetVerdict came out.
type FleetEnding int

// The endings.
const (
	FleetSilent   FleetEnding = iota // no machine reached a conclusion
	FleetDisjoint                    // those that did have no variant in common
	FleetEqual                       // they found their variants equal
	FleetWon
)

// A FleetColumn is one machine's verdict.
type FleetColumn struct {
	Machine int // an index into the reports
	*Verdict
}

// Fleet names, for each question, the variant whose worst loss on any machine
// is least. A machine that reached no conclusion has no say.
func Fleet(reports []*Report) []*FleetVerdict {
	var fleet []*FleetVerdict
	for machine, r := range reports {
		for _, v := range r.Verdicts {
			i := slices.IndexFunc(fleet, func(f *FleetVerdict) bool { return f.Question == v.Question })
			if i < 0 {
				i = len(fleet)
				fleet = append(fleet, &FleetVerdict{Question: v.Question, WorstLoss: map[string]float64{}})
			}
			fleet[i].Columns = append(fleet[i].Columns, FleetColumn{machine, v})
		}
	}
	for _, f := range fleet {
		f.decide()
	}
	return fleet
}

func (f *FleetVerdict) decide() {
	var voters []FleetColumn
	for _, c := range f.Columns {
		if c.Conclusive {
			voters = append(voters, c)
		} else {
			f.Silent = slices.Compact(append(f.Silent, c.Machine))
		}
	}
	common := f.rank(voters)
	switch {
	case len(voters) == 0:
		f.Ending = FleetSilent
	case len(common) == 0:
		f.Ending = FleetDisjoint
	case slices.ContainsFunc(voters, func(c FleetColumn) bool { return c.Winner != nil }):
		f.Ending, f.Winner = FleetWon, &common[0]
		f.Tied = slices.DeleteFunc(slices.Clone(common[1:]), func(name string) bool {
			return slices.ContainsFunc(voters, func(c FleetColumn) bool { return name != c.Ranking[0] && !slices.Contains(c.Tied, name) })
		})
	default:
		f.Ending = FleetEqual
	}
}

// rank orders the variants, and returns those that every voter has.
func (f *FleetVerdict) rank(voters []FleetColumn) (common []string) {
	var others []string
	seen := map[string]bool{}
	// No variant counts as better on a machine than that machine's own winner. So
	// one that wins everywhere wins here.
	cost, places := map[string]float64{}, map[string]int{}
	for _, c := range voters {
		for place, name := range c.Ranking {
			everywhere := !slices.ContainsFunc(voters, func(c FleetColumn) bool { return !slices.Contains(c.Ranking, name) })
			switch {
			case seen[name]:
			case everywhere:
				common = append(common, name)
			default:
				others = append(others, name)
			}
			seen[name] = true
			if everywhere {
				f.WorstLoss[name] = max(f.WorstLoss[name], c.WorstLoss[name])
				cost[name] = max(cost[name], c.WorstLoss[name], c.WorstLoss[c.Ranking[0]])
				places[name] += place
			}
		}
	}
	slices.SortStableFunc(common, func(a, b string) int { return cmp.Or(cmp.Compare(cost[a], cost[b]), places[a]-places[b]) })
	f.Variants = slices.Concat(common, others)
	return common
}
