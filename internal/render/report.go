package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/verdict"
)

// A group is the cells of a verdict that differ only in workers.
type group struct {
	name  string
	cells []*verdict.Cell
}

func groups(v *verdict.Verdict) []group {
	var gs []group
	for _, c := range v.Cells {
		name := c.Group()
		if len(gs) == 0 || gs[len(gs)-1].name != name {
			gs = append(gs, group{name: name})
		}
		gs[len(gs)-1].cells = append(gs[len(gs)-1].cells, c)
	}
	return gs
}

const legend = "ns/op by workers; * cannot be told from the fastest; ! starves workers"

// timeTable has a row for each variant, and a column for each cell.
func timeTable(v *verdict.Verdict, corner string, cells []*verdict.Cell, label func(*verdict.Cell) string, worst bool) [][]string {
	rows := [][]string{{corner}}
	for _, c := range cells {
		rows[0] = append(rows[0], label(c))
	}
	if worst = worst && v.Conclusive; worst {
		rows[0] = append(rows[0], "worst loss")
	}
	for _, name := range v.Variants {
		row := []string{name}
		if slices.Contains(v.References, name) {
			row[0] = "(" + name + ")"
		}
		for _, c := range cells {
			text := "-"
			if m, ok := c.Variants[name]; ok {
				text = number(m.NsPerOp)
			}
			if slices.Contains(c.Best, name) {
				text += "*"
			}
			if slices.Contains(c.Starving, name) {
				text += "!"
			}
			row = append(row, text)
		}
		if loss, ok := v.WorstLoss[name]; ok && worst {
			row = append(row, verdict.Percent(loss))
		} else if worst {
			row = append(row, "")
		}
		rows = append(rows, row)
	}
	return rows
}

func workers(c *verdict.Cell) string { return strconv.Itoa(c.Workers) }

// costTable shows what throughput does not, for one cell.
func costTable(v *verdict.Verdict, c *verdict.Cell) [][]string {
	rows := [][]string{{c.String(), "CPU ns/op", "switches/kop", "fairness", "p99 wait", "longest"}}
	optional := func(v float64, text string) string {
		if v == 0 {
			return "-"
		}
		return text
	}
	for _, name := range v.Variants {
		if m, ok := c.Variants[name]; ok {
			rows = append(rows, []string{
				name, optional(m.CPU, number(m.CPU)), optional(m.Switches, number(1000*m.Switches)),
				optional(m.Fairness, number(m.Fairness)), span(m.P99), span(m.Max),
			})
		}
	}
	return rows
}

// span formats nanoseconds.
func span(ns float64) string {
	switch {
	case ns >= 1e6:
		return number(ns/1e6) + "ms"
	case ns >= 1e3:
		return number(ns/1e3) + "µs"
	}
	return number(ns) + "ns"
}

func busiest(cells []*verdict.Cell) *verdict.Cell {
	return slices.MaxFunc(cells, func(a, b *verdict.Cell) int { return a.Workers - b.Workers })
}

// Report shows every cell of every verdict.
func (d *Doc) Report(r *verdict.Report) {
	d.Heading(machineLine(r.Machine))
	d.Line(legend + "; (…) is a reference, and cannot win")
	for _, v := range r.Verdicts {
		d.Gap()
		d.Heading(v.Title() + ": " + v.Reason)
		d.answers(v)
		gs := groups(v)
		for i, g := range gs {
			d.Gap()
			d.Table(timeTable(v, g.name, g.cells, workers, i == len(gs)-1))
		}
		if len(gs) > 0 {
			d.Gap()
			d.Table(costTable(v, busiest(v.Cells)))
		}
		for _, flip := range v.Flips {
			d.Line("The order flips: " + flip + ".")
		}
		if v.Conclusive {
			d.Line(noise(v))
		}
	}
	d.Gap()
	d.recommendation(r.Recommendation)
}

func noise(v *verdict.Verdict) string {
	var worst float64
	var differs int
	for _, c := range v.Cells {
		if worst = max(worst, c.Noise); c.ControlDiffers {
			differs++
		}
	}
	return fmt.Sprintf("Control: up to %s from its twin; beyond doubt in %d of %d cells.", verdict.Percent(worst), differs, len(v.Cells))
}

func (d *Doc) answers(v *verdict.Verdict) {
	for _, a := range v.Answers {
		d.Line(a.Question + " " + a.Answer)
	}
}

func (d *Doc) recommendation(rec *verdict.Recommendation) {
	switch {
	case rec == nil:
	case rec.Setting == "":
		d.Line("Keep the default: " + rec.Reason + ".")
	default:
		d.Line("Recommended, because " + rec.Reason + ":")
		d.Table([][]string{{"SPINWRIGHT=" + rec.Setting}})
	}
}

// Summary fits a run on one screen: the spin table, and a line for each other question.
func (d *Doc) Summary(r *verdict.Report) {
	d.Heading(machineLine(r.Machine))
	shown := false
	for _, v := range r.Verdicts {
		if v.Question == "spin" && len(v.Cells) > 0 && !shown {
			shown = true
			const maxColumns = 7
			gs := groups(v)
			cells := gs[0].cells
			for len(cells) > maxColumns {
				cells = slices.Delete(slices.Clone(cells), 1, 2)
			}
			for _, g := range gs[1:] {
				if c := g.cells[0]; c.Mode != cells[0].Mode && len(cells)+len(g.cells) <= maxColumns {
					cells = slices.Concat(cells, g.cells)
					break
				}
			}
			d.Line("ns/op by workers (t: threads, g: goroutines); * as good as the fastest")
			d.Table(timeTable(v, "", cells, func(c *verdict.Cell) string { return workers(c) + c.Mode[:1] }, true))
		}
		if v.Question == "spin" {
			d.answers(v)
			d.Gap()
		}
		d.Line(v.Title() + ": " + brief(v))
	}
	d.recommendation(r.Recommendation)
}

func brief(v *verdict.Verdict) string {
	if v.Winner == nil {
		return v.Reason
	}
	s := fmt.Sprintf("%s wins (worst loss %s)", *v.Winner, verdict.Percent(v.WorstLoss[*v.Winner]))
	if len(v.Tied) > 0 {
		s += ", tied with " + strings.Join(v.Tied, ", ")
	}
	if slices.ContainsFunc(v.Cells, func(c *verdict.Cell) bool { return slices.Contains(c.Starving, *v.Winner) }) {
		s += "; it starves workers"
	}
	return s
}

// Baselines shows each variant against the baseline, in text that can go in a mail.
func (d *Doc) Baselines(r *verdict.Report) {
	d.Heading(machineLine(r.Machine))
	for _, v := range r.Verdicts {
		d.Gap()
		if v.Baseline == nil {
			d.Line(v.Title() + ": " + v.Reason)
			continue
		}
		d.Heading(fmt.Sprintf("%s: throughput relative to %s (above 1 is faster)", v.Title(), v.Baseline.Variant))
		for _, change := range v.Baseline.Changes {
			d.Gap()
			d.Table(ratioTable(change.Variant, change))
			switch {
			case change.WorstCell == "":
				d.Line("  worst loss: none")
			case change.Hurts:
				d.Line(fmt.Sprintf("  worst loss: %s, at %s", verdict.Percent(change.WorstLoss), change.WorstCell))
			default:
				d.Line(fmt.Sprintf("  worst loss: %s, within the noise", verdict.Percent(change.WorstLoss)))
			}
		}
	}
}

func ratioTable(corner string, change verdict.Change) [][]string {
	rows := [][]string{{corner, "ratio", "95% interval", "samples", ""}}
	for _, c := range change.Cells {
		rows = append(rows, []string{"  " + c.Cell, number(c.Ratio), number(c.Lo) + " to " + number(c.Hi), "n=" + strconv.Itoa(c.Samples), c.Verdict})
	}
	return rows
}

// Fleet shows several machines side by side.
func (d *Doc) Fleet(reports []*verdict.Report, fleet []*verdict.FleetVerdict) {
	for i, r := range reports {
		d.Line(fmt.Sprintf("Machine %d: %s", i+1, machineLine(r.Machine)))
	}
	for _, f := range fleet {
		d.Gap()
		d.Heading(f.Question + ": " + f.Reason)
		d.Table(fleetTable(f))
		for _, c := range f.Columns {
			d.Line(columnName(c) + ": " + brief(c.Verdict))
		}
	}
	for i, r := range reports {
		if r.Recommendation != nil {
			d.Gap()
			d.Line(fmt.Sprintf("Machine %d:", i+1))
			d.recommendation(r.Recommendation)
		}
	}
}

func columnName(c verdict.FleetColumn) string {
	return strings.TrimSpace(fmt.Sprintf("Machine %d %s", c.Machine+1, c.Core))
}

func fleetTable(f *verdict.FleetVerdict) [][]string {
	rows := [][]string{{"worst loss"}}
	for _, c := range f.Columns {
		rows[0] = append(rows[0], columnName(c))
	}
	rows[0] = append(rows[0], "any")
	loss := func(losses map[string]float64, name string) string {
		if l, ok := losses[name]; ok {
			return verdict.Percent(l)
		}
		return "-"
	}
	for _, name := range f.Variants {
		row := []string{name}
		for _, c := range f.Columns {
			row = append(row, loss(c.WorstLoss, name))
		}
		rows = append(rows, append(row, loss(f.WorstLoss, name)))
	}
	return rows
}
