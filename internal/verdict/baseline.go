package verdict

import "slices"

// A Baseline answers "would a change from this variant hurt anywhere?".
type Baseline struct {
	Variant string   `json:"variant"`
	Changes []Change `json:"changes"`
}

// A Change is another variant, cell by cell.
type Change struct {
	Variant string  `json:"variant"`
	Cells   []Ratio `json:"cells"`
	// WorstLoss is the largest fall in throughput, as a fraction, and WorstCell its place.
	WorstLoss float64 `json:"worst_loss"`
	WorstCell string  `json:"worst_cell,omitempty"`
	// Hurts is true if some fall is beyond doubt.
	Hurts bool `json:"hurts"`
}

// A Ratio is a variant's throughput over the baseline's, with its 95% interval.
type Ratio struct {
	Cell    string  `json:"cell"`
	Ratio   float64 `json:"ratio"`
	Lo      float64 `json:"lo"`
	Hi      float64 `json:"hi"`
	Samples int     `json:"samples"`
	Verdict string  `json:"verdict"` // faster, slower or same
}

func (v *Verdict) against(baseline string) *Baseline {
	if !v.Conclusive || !slices.Contains(v.Variants, baseline) {
		return nil
	}
	b := &Baseline{Variant: baseline, Changes: []Change{}}
	for _, name := range v.Variants {
		if name == baseline {
			continue
		}
		change := Change{Variant: name}
		for _, c := range v.decided() {
			p := c.pair(baseline, name)
			if p.n < MinRounds {
				continue
			}
			r := Ratio{Cell: c.String(), Ratio: p.ratio(), Samples: p.n, Verdict: "same"}
			r.Lo, r.Hi = p.interval()
			if c.Slower(name, baseline) {
				r.Verdict, change.Hurts = "slower", true
			} else if c.Slower(baseline, name) {
				r.Verdict = "faster"
			}
			if 1-r.Ratio > change.WorstLoss {
				change.WorstLoss, change.WorstCell = 1-r.Ratio, r.Cell
			}
			change.Cells = append(change.Cells, r)
		}
		b.Changes = append(b.Changes, change)
	}
	return b
}
