package render

import (
	"fmt"
	"strconv"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// Baselines shows each variant against the baseline, in text that can go in a mail.
func (d *Doc) Baselines(r *verdict.Report) {
	d.Heading(ReportLine(r))
	d.Line("faster, slower: all of the interval is beyond 5%; same: all is within 5%; unknown: neither")
	for _, v := range r.Verdicts {
		d.Gap()
		if v.Baseline == nil {
			d.Line(Title(v) + ": " + Reason(v))
			continue
		}
		d.Heading(fmt.Sprintf("%s: throughput relative to %s (above 1 is faster)", Title(v), v.Baseline.Variant))
		for _, change := range v.Baseline.Changes {
			d.Gap()
			d.Table(RatioTable(change.Variant, change.Cells))
			d.Line("  worst loss: " + worstLoss(change))
		}
	}
}

func worstLoss(change verdict.Change) string {
	switch {
	case len(change.Cells) == 0:
		return "unknown, for lack of samples"
	case change.Hurts:
		return fmt.Sprintf("%s, at %s", Percent(change.WorstLoss), change.WorstCell)
	case change.MayLose > stats.Margin:
		return "none is shown, but it could be " + Percent(change.MayLose)
	}
	return "at most " + Percent(change.MayLose)
}

// RatioTable has a row for each cell.
func RatioTable(corner string, ratios []verdict.Ratio) [][]string {
	rows := [][]string{{corner, "ratio", "95% interval", "samples", ""}}
	for _, r := range ratios {
		rows = append(rows, []string{"  " + r.Cell, Number(r.Ratio), Number(r.Lo) + " to " + Number(r.Hi), "n=" + strconv.Itoa(r.Samples), string(r.Verdict)})
	}
	return rows
}
