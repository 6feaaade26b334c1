package verdict

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spinwright/spinwright/internal/profile"
)

// A FleetVerdict answers one question for several machines at once.
type FleetVerdict struct {
	Question string  `json:"question"`
	Winner   *string `json:"winner"`
	Reason   string  `json:"reason"`
	// WorstLoss has the variants that every machine measured.
	WorstLoss map[string]float64 `json:"worst_loss"`

	Columns  []FleetColumn `json:"-"`
	Variants []string      `json:"-"` // all of them, best first
}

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
				i, fleet = len(fleet), append(fleet, &FleetVerdict{Question: v.Question, WorstLoss: map[string]float64{}})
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
	voters := slices.DeleteFunc(slices.Clone(f.Columns), func(c FleetColumn) bool { return !c.Conclusive })
	var common, others []string
	for _, c := range voters {
		for _, name := range c.Ranking {
			switch {
			case slices.ContainsFunc(voters, func(c FleetColumn) bool { return !slices.Contains(c.Ranking, name) }):
				if !slices.Contains(others, name) {
					others = append(others, name)
				}
			case !slices.Contains(common, name):
				common = append(common, name)
				fallthrough
			default:
				f.WorstLoss[name] = max(f.WorstLoss[name], c.WorstLoss[name])
			}
		}
	}
	slices.SortStableFunc(common, func(a, b string) int { return cmp.Compare(f.WorstLoss[a], f.WorstLoss[b]) })
	f.Variants = slices.Concat(common, others)
	switch {
	case len(voters) == 0:
		f.Reason = "no winner: no machine reached a conclusion"
	case len(common) == 0:
		f.Reason = "no winner: the machines have no variant in common"
	case !slices.ContainsFunc(voters, func(c FleetColumn) bool { return c.Winner != nil }):
		f.Reason = "no difference on any machine"
	default:
		f.Winner = &common[0]
		f.Reason = fmt.Sprintf("%s has the smallest worst-case loss on any machine, %s", common[0], Percent(f.WorstLoss[common[0]]))
	}
}

// Entries turns reports into profile entries, one for each CPU model that
// reached a conclusion. Where runs of one model disagree, the default stays.
func Entries(reports []*Report) []profile.Entry {
	var entries []profile.Entry
	for _, r := range reports {
		if !r.Conclusive() {
			continue
		}
		i := slices.IndexFunc(entries, func(e profile.Entry) bool { return e.Model == r.Machine.Model })
		if i < 0 {
			i, entries = len(entries), append(entries, profile.Entry{Model: r.Machine.Model, Settings: map[string]string{}})
		}
		if r.Recommendation == nil {
			continue
		}
		// These were measured together, so they stand or fall together.
		for _, keys := range [][2]string{{"delay", "acquire"}, {"wal.reserve", "wal.locks"}} {
			have, measured := entries[i].Settings, r.Recommendation.Settings
			if _, ok := measured[keys[0]]; !ok {
				continue
			}
			_, again := have[keys[0]]
			agree := !again || have[keys[0]] == measured[keys[0]] && have[keys[1]] == measured[keys[1]]
			for _, key := range keys {
				if have[key] = ""; agree {
					have[key] = measured[key]
				}
			}
		}
	}
	return entries
}
