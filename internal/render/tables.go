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
	if c.Level != 0 {
		return fmt.Sprintf("%d (%.0fns)", c.Workers, c.Level)
	}
	return strconv.Itoa(c.Workers)
}

// TimeTable has a row for each variant, and a column for each cell of a group.
func TimeTable(v *verdict.Verdict, g Group, withLoss bool) [][]string {
	header := []string{g.Name}
	for _, c := range g.Cells {
		header = append(header, Column(c))
	}
	rows := append([][]string{header}, timeRows(v, v.Variants, g.Cells)...)
	if withLoss {
		addWorstLoss(v, v.Variants, rows)
	}
	return rows
}

func timeRows(v *verdict.Verdict, variants []string, cells []*verdict.Cell) (rows [][]string) {
	for _, name := range variants {
		row := []string{name}
		if slices.Contains(v.References, name) {
			row[0] = "(" + name + ")"
		}
		for _, c := range cells {
			row = append(row, marked(c, name))
		}
		rows = append(rows, row)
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

// addWorstLoss adds a column to a table that ends in a row for each of the variants.
func addWorstLoss(v *verdict.Verdict, variants []string, rows [][]string) {
	if len(v.WorstLoss) == 0 {
		return
	}
	headers := len(rows) - len(variants)
	for i := range rows {
		var text string
		if i == 0 {
			text = "worst loss"
		} else if i >= headers {
			text = ProvenLoss(v.WorstLoss, variants[i-headers])
		}
		rows[i] = append(rows[i], text)
	}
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

// overview is one table for up to so many of a verdict's cells. Its first rows say what they are.
func overview(v *verdict.Verdict, variants []string, columns int) [][]string {
	cells := telling(v, columns)
	var rows [][]string
	for i, heading := range []struct {
		name string
		of   func(*verdict.Cell) string
	}{
		{"workers", func(c *verdict.Cell) string { return strconv.Itoa(c.Workers) }},
		{"mode", func(c *verdict.Cell) string { return c.Mode }},
		{"hold", func(c *verdict.Cell) string { return c.Hold }},
		{"think", func(c *verdict.Cell) string { return c.Think }},
		{"parameter", func(c *verdict.Cell) string { return c.Param }},
		{"placed", func(c *verdict.Cell) string { return c.Pin }},
		{"CPUs", func(c *verdict.Cell) string { return strconv.Itoa(c.CPUs) }},
		{"line, ns", func(c *verdict.Cell) string {
			return optional(c.LineNs, fmt.Sprintf("%.0f", cmp.Or(c.Level, c.LineNs)))
		}},
	} {
		row := []string{heading.name}
		for _, c := range cells {
			row = append(row, heading.of(c))
		}
		switch distinct := slices.Compact(slices.Clone(row[1:])); {
		case i == 0 && len(cells) > 0 && !slices.ContainsFunc(cells, func(c *verdict.Cell) bool { return c.Mode != cells[0].Mode }):
			row[0] = verdict.Plural(cells[0].Mode)
		case i == 0 || len(distinct) > 1:
		case len(distinct) == 0 || heading.name == "mode" || heading.name == "CPUs" || slices.Contains([]string{"", "-", "0s"}, distinct[0]):
			continue // it tells nothing
		}
		rows = append(rows, row)
	}
	return append(rows, timeRows(v, variants, cells)...)
}

// telling chooses up to n cells: those that the answers cite, then others that decide.
func telling(v *verdict.Verdict, n int) []*verdict.Cell {
	rank := func(c *verdict.Cell) int {
		switch {
		case slices.ContainsFunc(v.Answers, func(a verdict.Answer) bool {
			return slices.ContainsFunc(a.Cited, func(r verdict.Reading) bool { return r.Cell == c })
		}):
			return 0
		case c.Judged() && c.Decides:
			return 1
		case c.Judged():
			return 2
		}
		return 3
	}
	var cells []*verdict.Cell
	for _, g := range Groups(v) {
		cells = append(cells, g.Cells...)
	}
	chosen := slices.Clone(cells)
	slices.SortStableFunc(chosen, func(a, b *verdict.Cell) int { return rank(a) - rank(b) })
	chosen = chosen[:min(n, len(chosen))]
	return slices.DeleteFunc(cells, func(c *verdict.Cell) bool { return !slices.Contains(chosen, c) })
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
