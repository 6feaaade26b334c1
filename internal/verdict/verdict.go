// Package verdict turns samples into conclusions. It is a pure function of the
// samples, so saved results give the verdicts that the run gave.
package verdict

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/host"
	"github.com/spinwright/spinwright/internal/results"
)

// A Report is everything that one run shows.
type Report struct {
	Schema         int             `json:"schema"`
	Machine        host.Machine    `json:"machine"`
	Verdicts       []*Verdict      `json:"verdicts"`
	Recommendation *Recommendation `json:"recommendation,omitempty"`

	Run *results.Run `json:"-"`
}

// A Verdict answers one question.
type Verdict struct {
	Question string  `json:"question"`
	Core     string  `json:"core,omitempty"` // the kind of core that it is for
	Winner   *string `json:"winner"`
	// Tied lists the variants that cannot be told from the winner; or, if there
	// is no difference and so no winner, all of them.
	Tied   []string `json:"tied"`
	Reason string   `json:"reason"`
	// Conclusive is true for a winner, and for "no difference".
	Conclusive bool               `json:"conclusive"`
	WorstLoss  map[string]float64 `json:"worst_loss"`
	References []string           `json:"references,omitempty"`
	Flips      []string           `json:"flips,omitempty"`
	Answers    []Answer           `json:"answers,omitempty"`
	Baseline   *Baseline          `json:"baseline,omitempty"`
	Cells      []*Cell            `json:"cells"`

	// Ranking has the competitors, least worst-case loss first.
	Ranking []string `json:"-"`
	// Variants has competitors and references, in the order measured.
	Variants []string `json:"-"`
}

// Title names the verdict.
func (v *Verdict) Title() string {
	if v.Core != "" {
		return v.Question + " on " + v.Core + " cores"
	}
	return v.Question
}

// Judge reaches every verdict of a run. baseline names a variant, or is empty.
func Judge(run *results.Run, baseline string) *Report {
	r := &Report{Schema: 1, Machine: run.Machine, Verdicts: []*Verdict{}, Run: run}
	if r.Machine.Features == nil {
		r.Machine.Features = []string{}
	}
	for _, q := range run.Questions {
		if q.Name == results.Tune {
			continue
		}
		var kinds []string
		for _, c := range q.Cells {
			if !slices.Contains(kinds, c.Core) {
				kinds = append(kinds, c.Core)
			}
		}
		if len(kinds) == 0 {
			kinds = []string{""}
		}
		for _, kind := range kinds {
			ofKind := *q
			ofKind.Cells = slices.DeleteFunc(slices.Clone(q.Cells), func(c *results.Cell) bool { return c.Core != kind })
			v := Question(&ofKind, run.Machine.Emulated)
			v.Core, v.Baseline = kind, v.against(baseline)
			r.Verdicts = append(r.Verdicts, v)
		}
	}
	r.Recommendation = recommend(r)
	return r
}

// Conclusive reports whether any question was answered.
func (r *Report) Conclusive() bool {
	return slices.ContainsFunc(r.Verdicts, func(v *Verdict) bool { return v.Conclusive })
}

// Question reaches one verdict from all of q's cells.
func Question(q *results.Question, emulated bool) *Verdict {
	v := &Verdict{Question: q.Name, Tied: []string{}, WorstLoss: map[string]float64{}, References: q.References, Cells: []*Cell{}}
	for _, data := range q.Cells {
		c := judgeCell(q, data, emulated)
		v.Cells = append(v.Cells, c)
		for _, s := range data.Series {
			if _, ok := c.Variants[s.Variant]; ok && !slices.Contains(v.Variants, s.Variant) {
				v.Variants = append(v.Variants, s.Variant)
			}
		}
	}
	if v.Reason = v.obstacle(q, emulated); v.Reason == "" {
		v.rank()
		v.decide()
		v.Answers = v.answers()
	}
	return v
}

// decided lists the cells that support a conclusion.
func (v *Verdict) decided() []*Cell {
	return slices.DeleteFunc(slices.Clone(v.Cells), func(c *Cell) bool { return len(c.Best) == 0 })
}

// obstacle says why there can be no verdict, if so.
func (v *Verdict) obstacle(q *results.Question, emulated bool) string {
	noted := func(note string) bool {
		return slices.ContainsFunc(v.Cells, func(c *Cell) bool { return c.Note == note })
	}
	contended := slices.ContainsFunc(v.decided(), func(c *Cell) bool { return c.Workers > 1 })
	switch {
	case emulated:
		return "no winner: " + noteEmulated
	case noted(noteOneCPU) && !contended:
		return "no winner: " + noteOneCPU
	case len(v.decided()) == 0 || noted(noteTooFew) && !contended:
		return "no winner: " + cmp.Or(q.Shortfall, fmt.Sprintf("%s; each variant needs %d in a cell", noteTooFew, MinRounds))
	}
	return ""
}

func (v *Verdict) rank() {
	total := map[string]float64{}
	for _, c := range v.decided() {
		for name := range c.NsPerOp {
			loss := max(0, c.Variants[name].Loss)
			v.WorstLoss[name] = max(v.WorstLoss[name], loss)
			total[name] += math.Log1p(loss)
		}
	}
	v.Ranking = slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool { _, ok := total[name]; return !ok })
	slices.SortStableFunc(v.Ranking, func(a, b string) int {
		return cmp.Or(cmp.Compare(v.WorstLoss[a], v.WorstLoss[b]), cmp.Compare(total[a], total[b]))
	})
}

// worst returns the cell where a is furthest behind b beyond doubt, or nil.
func (v *Verdict) worst(a, b string) (where *Cell, loss float64) {
	for _, c := range v.decided() {
		if p := c.pair(a, b); c.test.slower(p) && p.ratio()-1 > loss {
			where, loss = c, p.ratio()-1
		}
	}
	return where, loss
}

// beats reports whether the leader's case against a rival is beyond doubt:
// the rival loses somewhere by more than the leader loses anywhere, or it loses
// to the leader somewhere and wins nowhere.
func (v *Verdict) beats(leader, rival string) bool {
	for _, c := range v.decided() {
		if !slices.Contains(c.Best, rival) && 1+c.Variants[rival].Loss > (1+v.WorstLoss[leader])*(1+minEffect) {
			return true
		}
	}
	loses, _ := v.worst(rival, leader)
	wins, _ := v.worst(leader, rival)
	return loses != nil && wins == nil
}

func (v *Verdict) decide() {
	v.Conclusive = true
	leader, rivals := v.Ranking[0], v.Ranking[1:]
	if len(rivals) == 0 {
		v.Reason = "no winner: only " + leader + " was measured"
		return
	}
	for _, rival := range rivals {
		if !v.beats(leader, rival) {
			v.Tied = append(v.Tied, rival)
		}
	}
	var starves *Cell
	for _, c := range v.decided() {
		if !slices.Contains(c.Best, leader) {
			v.Flips = append(v.Flips, fmt.Sprintf("at %v, %s takes %s longer than %s", c, leader, Percent(c.Variants[leader].Loss), c.Best[0]))
		}
		if slices.Contains(c.Starving, leader) {
			starves = c
		}
	}
	if len(v.Tied) == len(rivals) {
		v.Tied, v.Reason = slices.Clone(v.Ranking), "no difference: no variant's worst case can be told from the best one's"
		return
	}
	v.Winner = &leader
	v.Reason = fmt.Sprintf("%s has the smallest worst-case loss, %s", leader, Percent(v.WorstLoss[leader]))
	if len(v.Tied) > 0 {
		v.Reason += "; tied with " + strings.Join(v.Tied, ", ")
	}
	if starves != nil {
		v.Reason += fmt.Sprintf("; it starves workers at %v", starves)
	}
	if missing := len(slices.DeleteFunc(slices.Clone(v.Cells), func(c *Cell) bool { return c.Note != noteTooFew })); missing > 0 {
		v.Reason += fmt.Sprintf("; %d of %d cells had too few samples", missing, len(v.Cells))
	}
}

// Percent formats a fraction.
func Percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }
