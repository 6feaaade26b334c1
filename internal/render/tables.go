package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// A Group is the cells of a verdict that differ only in workers and distance.
type Group struct {
	Name  string
	Cells []*verdict.Cell
}

// Groups leaves out the cells that have no sample.
func Groups(v *verdict.Verdict) (gs []Group) {
	for _, c := range v.Cells {
		if len(c.Variants) == 0 {
			continue
		}
		i := slices.IndexFunc(gs, func(g Group) bool { return g.Name == c.Group() })
		if i < 0 {
			i = len(gs)
			gs = append(gs, Group{Name: c.Group()})
		}
		gs[i].Cells = append(gs[i].Cells, c)
	}
	return gs
}

// Legend explains the marks in a TimeTable.
const Legend = "ns/op by workers (and a cache line's transfer time); * not shown to be over 5% slower than any other; ? nor to be within 5% of the fastest; ! starves workers"

// Column labels a cell within its group.
func Column(c *verdict.Cell) string {
	label := strconv.Itoa(c.Workers)
	if c.Searched {
		label = c.Hold
	}
	if c.Level != 0 {
		return fmt.Sprintf("%s (%.0fns)", label, c.Level)
	}
	return label
}

// TimeTable has a row for each variant, and a column for each cell of a group.
func TimeTable(v *verdict.Verdict, g Group, withLoss bool) [][]string {
	header := []string{g.Name}
	for _, c := range g.Cells {
		header = append(header, Column(c))
	}
	if withLoss = withLoss && len(v.WorstLoss) > 0; withLoss {
		header = append(header, "worst loss")
	}
	rows := [][]string{header}
	for _, name := range v.Variants {
		row := append([]string{name}, each(g.Cells, func(c *verdict.Cell) string { return marked(c, name) })...)
		if slices.Contains(v.References, name) {
			row[0] = "(" + name + ")"
		}
		if withLoss {
			row = append(row, ProvenLoss(v.WorstLoss, name))
		}
		if !g.Cells[0].Searched || slices.ContainsFunc(row[1:], func(text string) bool { return text != "-" }) {
			rows = append(rows, row)
		}
	}
	return rows
}

// marked returns a variant's time in a cell, with the legend's marks.
func marked(c *verdict.Cell, name string) string {
	m, ok := c.Variants[name]
	// Beside times that were judged, one from a few samples would pass for a loser's.
	if !ok || c.Judged() && m.Samples < stats.MinValues {
		return "-"
	}
	text := Number(m.NsPerOp)
	if slices.Contains(c.Best, name) {
		text += "*"
	}
	if slices.Contains(c.Open, name) || !c.Judged() {
		text += "?"
	}
	if slices.Contains(c.Starving, name) {
		text += "!"
	}
	return text
}

// ProvenLoss formats a variant's worst loss, or returns "" if it has none.
func ProvenLoss(losses map[string]float64, name string) string {
	loss, ok := losses[name]
	switch {
	case !ok:
		return ""
	case loss == 0:
		return "none shown"
	}
	return Percent(loss)
}

func optional(v float64, text string) string {
	if v == 0 {
		return "-"
	}
	return text
}

// CostTable shows what throughput does not, for one cell. It has the measures that some variant has.
func CostTable(v *verdict.Verdict, c *verdict.Cell) [][]string {
	names := slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool { return c.Variants[name].Samples == 0 })
	rows := [][]string{{c.String()}}
	for _, name := range names {
		rows = append(rows, []string{name})
	}
	for _, cost := range []struct {
		heading string
		of      func(verdict.Measures) float64
		format  func(float64) string
	}{
		{"CPU ns/op", func(m verdict.Measures) float64 { return m.CPU }, Number},
		{"CPUs busy", func(m verdict.Measures) float64 { return m.Busy }, Number},
		{"polls/op", func(m verdict.Measures) float64 { return m.Polls }, Number},
		{"sleeps/Mop", func(m verdict.Measures) float64 { return 1e6 * m.Sleeps }, Number},
		{"switches/kop", func(m verdict.Measures) float64 { return 1e3 * m.Switches }, Number},
		{"fairness", func(m verdict.Measures) float64 { return m.Fairness }, Number},
		{"p99 wait", func(m verdict.Measures) float64 { return m.P99 }, Span},
		{"p99.9", func(m verdict.Measures) float64 { return m.P999 }, Span},
		{"longest", func(m verdict.Measures) float64 { return m.Max }, Span},
	} {
		if !slices.ContainsFunc(names, func(name string) bool { return cost.of(c.Variants[name]) != 0 }) {
			continue
		}
		rows[0] = append(rows[0], cost.heading)
		for i, name := range names {
			value := cost.of(c.Variants[name])
			rows[i+1] = append(rows[i+1], optional(value, cost.format(value)))
		}
	}
	return rows
}

// timedInFull reports whether every operation of a cell was timed, as under a lock's real loads.
func timedInFull(c *verdict.Cell) bool {
	for _, m := range c.Variants {
		if m.P999 != 0 {
			return true
		}
	}
	return false
}

// Busiest returns the cell with the most workers that has samples.
func Busiest(cells []*verdict.Cell) *verdict.Cell {
	return slices.MaxFunc(cells, func(a, b *verdict.Cell) int {
		return cmp.Or(min(1, len(a.Variants))-min(1, len(b.Variants)), a.Workers-b.Workers, len(a.NsPerOp)-len(b.NsPerOp))
	})
}
