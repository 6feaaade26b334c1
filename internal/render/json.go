package render

import (
	"encoding/json"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/try/advice"
)

// Each type here is some facts with their words beside them. A field hides the embedded one of its name.

// JSON formats v for people and programs alike.
func JSON[T any](v T) (string, error) {
	data, err := json.MarshalIndent(v, "", "  ")
	return string(data) + "\n", err
}

type reportJSON struct {
	*verdict.Report
	Verdicts       []verdictJSON       `json:"verdicts"`
	Recommendation *recommendationJSON `json:"recommendation,omitempty"`
}

type verdictJSON struct {
	*verdict.Verdict
	Reason  string     `json:"reason"`
	Flips   []string   `json:"flips,omitempty"`
	Answers []Answer   `json:"answers,omitempty"`
	Cells   []cellJSON `json:"cells"`
}

type cellJSON struct {
	*verdict.Cell
	Note string `json:"note,omitempty"`
}

type recommendationJSON struct {
	*verdict.Recommendation
	Reason string `json:"reason"`
}

type fleetJSON struct {
	*verdict.FleetVerdict
	Reason string `json:"reason"`
}

func wordReport(r *verdict.Report) reportJSON {
	out := reportJSON{Report: r, Verdicts: each(r.Verdicts, func(v *verdict.Verdict) verdictJSON {
		return verdictJSON{v, Reason(v), flips(v), Answers(v), each(v.Cells, func(c *verdict.Cell) cellJSON { return cellJSON{c, CellNote(c)} })}
	})}
	if rec := r.Recommendation; rec != nil {
		out.Recommendation = &recommendationJSON{rec, checks(rec)}
	}
	return out
}

// ReportJSON formats one machine's verdicts.
func ReportJSON(r *verdict.Report) (string, error) { return JSON(wordReport(r)) }

// FleetJSON formats those of several.
func FleetJSON(reports []*verdict.Report) (string, error) {
	machines := each(reports, wordReport)
	return JSON(struct {
		reportJSON              // the first, where a reader of one machine looks
		Machines   []reportJSON `json:"machines"`
		Fleet      []fleetJSON  `json:"fleet"`
	}{machines[0], machines, each(verdict.Fleet(reports), func(f *verdict.FleetVerdict) fleetJSON { return fleetJSON{f, FleetReason(f)} })})
}

// A Comparison is the JSON of probe compare and probe ab.
type Comparison struct {
	Schema   int             `json:"schema"`
	Outcome  compare.Outcome `json:"outcome"`
	Reason   string          `json:"reason"`
	Settle   string          `json:"settle,omitempty"`
	Warnings []string        `json:"warnings,omitempty"`
	Rows     []rowJSON       `json:"rows"`
	Seed     int             `json:"seed,omitempty"`
}

type rowJSON struct {
	*compare.Row
	Note string `json:"note,omitempty"`
}

func wordRow(r *compare.Row) rowJSON { return rowJSON{r, notesOn(r)} }

// WordComparison returns a comparison's JSON.
func WordComparison(res *compare.Result) Comparison {
	return Comparison{1, res.Outcome, Why(res), CommandLine(res.Settle), Warnings(res), each(res.Rows, wordRow), res.Seed}
}

// Advice is the JSON of probe try.
type Advice struct {
	Comparison
	Locks     []Lock         `json:"locks"`
	Others    []Other        `json:"others"`
	Holds     []advice.Held  `json:"holds,omitempty"`
	Deadlocks []deadlockJSON `json:"deadlocks,omitempty"`
	Coverage  *coverageJSON  `json:"coverage,omitempty"` // of the search for those
	Commands  []string       `json:"commands,omitempty"`
	Raced     string         `json:"raced,omitempty"` // what the rows' new side is
}

// A Lock is one of Advice.
type Lock struct {
	*advice.Lock
	Fixed  bool        `json:"fixed"`
	Reason string      `json:"reason"`
	Trials []trialJSON `json:"trials,omitempty"`
}

// An Other is one of Advice.
type Other struct {
	*advice.Other
	Advice string `json:"advice"`
	Reason string `json:"reason"`
}

type trialJSON struct {
	Type    string          `json:"type"`
	Verdict compare.Verdict `json:"verdict"`
	Rows    []rowJSON       `json:"rows"`
}

// WordAdvice returns the JSON of a result of probe try.
func WordAdvice(res *advice.Result) Advice {
	out := Advice{
		Comparison: Comparison{1, res.Outcome, AdviceReason(res), CommandLine(res.Settle), AdviceWarnings(res), each(res.Rows, wordRow), 0},
		Commands:   each(res.Commands, CommandLine),
	}
	if len(res.Rows) > 0 {
		out.Raced = change(res.Raced)
	}
	out.Locks = each(res.Locks, func(l *advice.Lock) Lock {
		return Lock{l, l.Why == advice.Fixed, lockReason(l), each(l.Trials, func(t advice.Trial) trialJSON { return trialJSON{t.Type, t.Verdict, each(t.Rows(), wordRow)} })}
	})
	out.Others = append([]Other{}, each(res.Others, func(o *advice.Other) Other { return Other{o, Notice(o.Cure), evidence(o)} })...)
	out.Holds = res.Holds
	if h := res.Hunt; h != nil {
		out.Seed, out.Deadlocks = h.Seed, each(h.Reports, wordDeadlock)
		out.Coverage = &coverageJSON{h.Passed, h.Failed, h.Shaken, h.Ignored, h.Idle, h.Census}
	}
	return out
}
