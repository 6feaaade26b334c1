package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/stats"
)

// A Baseline answers "would a change from this variant hurt anywhere?".
type Baseline struct {
	Variant string   `json:"variant"`
	Changes []Change `json:"changes"`
}

// A Change is another variant, cell by cell.
type Change struct {
	Variant string  `json:"variant"`
	Cells   []Ratio `json:"cells"`
	// WorstLoss is the largest fall in throughput, as a fraction, and WorstCell its
	// place. If some fall is beyond doubt, only such falls count.
	WorstLoss float64 `json:"worst_loss"`
	WorstCell string  `json:"worst_cell,omitempty"`
	// Hurts is true if some fall is over 5% beyond doubt.
	Hurts bool `json:"hurts"`
	// MayLose is the largest fall that the intervals allow.
	MayLose float64 `json:"may_lose"`
}

// A Ratio is one variant's throughput over another's in one cell, with its 95% interval.
type Ratio struct {
	Cell    string     `json:"cell"`
	Ratio   float64    `json:"ratio"`
	Lo      float64    `json:"lo"`
	Hi      float64    `json:"hi"`
	Samples int        `json:"samples"`
	Verdict stats.Word `json:"verdict"`

	Of *Cell `json:"-"`
}

// Ratio returns the reading as factors.
func (r Reading) Ratio() Ratio {
	const boundless = 13.8 // stands for infinity, and still prints: it is a factor of a million
	lo, hi := max(r.Lo, r.Mean-boundless), min(r.Hi, r.Mean+boundless)
	return Ratio{r.Cell.Name, math.Exp(r.Mean), math.Exp(lo), math.Exp(hi), r.N, r.Word(margin), r.Cell}
}

// Ratio returns a's throughput over b's. ok is false if they have too few rounds in common.
func (c *Cell) Ratio(a, b string) (r Ratio, ok bool) {
	read := Reading{Interval: c.compare(a, b), Cell: c}
	return read.Ratio(), read.Known()
}

func (v *Verdict) against(baseline string) *Baseline {
	if !slices.Contains(v.Variants, baseline) {
		return nil
	}
	b := &Baseline{Variant: baseline, Changes: []Change{}}
	for _, name := range v.Variants {
		if name == baseline {
			continue
		}
		change := Change{Variant: name, Cells: []Ratio{}}
		for _, c := range v.Cells {
			if r, ok := c.Ratio(name, baseline); ok {
				change.Cells = append(change.Cells, r)
				change.Hurts = change.Hurts || r.Verdict == stats.Slower
				change.MayLose = max(change.MayLose, 1-r.Lo)
			}
		}
		for _, r := range change.Cells {
			if counts := r.Verdict == stats.Slower || !change.Hurts; counts && 1-r.Ratio > change.WorstLoss {
				change.WorstLoss, change.WorstCell = 1-r.Ratio, r.Cell
			}
		}
		b.Changes = append(b.Changes, change)
	}
	return b
}
