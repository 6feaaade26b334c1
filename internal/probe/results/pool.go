package results

import (
	"crypto/sha256"
	"maps"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/harness"
)

// ByMachine groups the runs that are repeats of one another: those whose machines
// are described alike. A run that is there twice would count as twice the
// evidence, so it is kept once, and the number of such copies is returned.
func ByMachine(runs []*Run) (machines [][]*Run, copies int) {
	seen := map[[sha256.Size]byte]bool{}
	index := map[string]int{}
	for _, r := range runs {
		sum := sha256.Sum256(r.Bytes())
		if seen[sum] {
			copies++
			continue
		}
		seen[sum] = true
		description := []string{r.Harness}
		for _, f := range machineFields(&r.Machine) {
			description = append(description, f.get())
		}
		key := strings.Join(description, "\n")
		if _, ok := index[key]; !ok {
			index[key] = len(machines)
			machines = append(machines, nil)
		}
		machines[index[key]] = append(machines[index[key]], r)
	}
	return machines, copies
}

// Pool merges the questions of repeated runs. Each sample says which run it is from.
func Pool(runs []*Run) []*Question {
	var pooled []*Question
	for i, run := range runs {
		for _, q := range run.Questions {
			at := slices.IndexFunc(pooled, func(p *Question) bool { return p.Name == q.Name && p.Setting == q.Setting })
			if at < 0 {
				at = len(pooled)
				pooled = append(pooled, &Question{Name: q.Name, Setting: q.Setting, Shortfall: q.Shortfall, DelayNs: map[string]float64{}})
			}
			pooled[at].merge(q, i)
		}
	}
	return pooled
}

func (q *Question) merge(from *Question, run int) {
	maps.Copy(q.DelayNs, from.DelayNs)
	for _, name := range from.References {
		if !slices.Contains(q.References, name) {
			q.References = append(q.References, name)
		}
	}
	cells := map[harness.Cell]*Cell{}
	for _, c := range q.Cells {
		cells[c.Cell] = c
	}
	for _, c := range from.Cells {
		if cells[c.Cell] == nil {
			cells[c.Cell] = &Cell{Cell: c.Cell, Searched: true}
			q.Cells = append(q.Cells, cells[c.Cell])
		}
		cells[c.Cell].Searched = cells[c.Cell].Searched && c.Searched
		for _, s := range c.Series {
			samples := slices.Clone(s.Samples)
			for i := range samples {
				samples[i].Run = run
			}
			cells[c.Cell].Add(s.Variant, samples...)
		}
	}
	// A cell is left out only if no run has it.
	var leftOut []harness.Cell
	for _, c := range slices.Concat(q.LeftOut, from.LeftOut) {
		if _, seen := cells[c]; !seen {
			cells[c] = nil
			leftOut = append(leftOut, c)
		}
	}
	q.LeftOut = leftOut
}
