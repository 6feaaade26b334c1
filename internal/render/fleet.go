package render

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// Fleet shows several machines side by side.
func (d *Doc) Fleet(reports []*verdict.Report, fleet []*verdict.FleetVerdict) {
	for i, r := range reports {
		d.Line(join(". ", fmt.Sprintf("Machine %d: %s", i+1, ReportLine(r)), distances(r)))
	}
	for _, f := range fleet {
		d.Gap()
		d.Heading(f.Question + ": " + FleetReason(f))
		d.Table(FleetTable(f))
		for _, c := range f.Columns {
			d.Line(columnName(c) + ": " + brief(c.Verdict))
			for _, a := range Answers(c.Verdict) {
				d.Line("  " + a.Question + " " + a.Headline)
			}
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

// FleetTable has each variant's worst loss on each machine.
func FleetTable(f *verdict.FleetVerdict) [][]string {
	rows := [][]string{{"worst loss"}}
	for _, c := range f.Columns {
		rows[0] = append(rows[0], columnName(c))
	}
	rows[0] = append(rows[0], "any")
	loss := func(losses map[string]float64, name string) string { return cmp.Or(ProvenLoss(losses, name), "-") }
	for _, name := range f.Variants {
		row := []string{name}
		for _, c := range f.Columns {
			row = append(row, loss(c.WorstLoss, name))
		}
		rows = append(rows, append(row, loss(f.WorstLoss, name)))
	}
	return rows
}
