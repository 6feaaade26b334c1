package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

func value(center *float64, interval *[2]float64, unit string) string {
	if center == nil {
		return "-"
	}
	s := benchunit.Scale(*center, benchunit.ClassOf(unit))
	if interval != nil && *center != 0 {
		s += fmt.Sprintf(" ±%.0f%%", 100*max(interval[1]-*center, *center-interval[0])/math.Abs(*center))
	}
	return s
}

var rowHeader = []string{"benchmark", "unit", "old", "new", "delta", "p", "samples", "verdict"}

func rowCells(r *compare.Row) []string {
	delta, p, verdict := "-", "-", r.Verdict
	if r.P != nil {
		delta, p = "from zero", fmt.Sprintf("%.3f", *r.P)
	}
	if r.Delta != nil {
		delta = fmt.Sprintf("%+.2f%%", 100**r.Delta)
	}
	if r.Ignored {
		verdict += " (ignored)"
	}
	if r.Note != "" {
		verdict += " (" + r.Note + ")"
	}
	return []string{
		r.Name, r.Unit, value(r.Old, r.OldInterval, r.Unit), value(r.New, r.NewInterval, r.Unit),
		delta, p, fmt.Sprintf("%d+%d", r.OldSamples, r.NewSamples), verdict,
	}
}

// byPackage makes a table for each package, of the rows that keep accepts.
func byPackage(rows []*compare.Row, keep func(*compare.Row) bool) (names []string, tables map[string][][]string) {
	tables = map[string][][]string{}
	for _, r := range rows {
		if !keep(r) {
			continue
		}
		if tables[r.Package] == nil {
			names, tables[r.Package] = append(names, r.Package), [][]string{rowHeader}
		}
		tables[r.Package] = append(tables[r.Package], rowCells(r))
	}
	return names, tables
}

func (d *Doc) rows(rows []*compare.Row, keep func(*compare.Row) bool) {
	names, tables := byPackage(rows, keep)
	for _, name := range names {
		if name != "" {
			d.Line("pkg: " + name)
		}
		d.Table(tables[name])
		d.Gap()
	}
}

func everyRow(*compare.Row) bool { return true }

// Headline gives a comparison's outcome and its reason.
func Headline(res *compare.Result) string {
	return strings.ToUpper(res.Outcome[:1]) + res.Outcome[1:] + ": " + res.Reason
}

// Comparison shows a comparison. In Markdown the outcome and the changes come
// first, and the rest is folded away and cut to the size of a pull request comment.
func (d *Doc) Comparison(res *compare.Result) {
	if !d.Markdown {
		d.rows(res.Rows, everyRow)
		d.Line(Headline(res))
		return
	}
	d.Heading(Headline(res))
	for _, w := range res.Warnings {
		d.Line("Warning: " + w)
	}
	const maxRows = 300
	rank := func(r *compare.Row) int {
		return slices.Index([]string{compare.Regressed, compare.Improved, compare.Removed, compare.Added, compare.Unknown, compare.Same}, r.Verdict)
	}
	rows := slices.Clone(res.Rows)
	slices.SortStableFunc(rows, func(a, b *compare.Row) int { return rank(a) - rank(b) })
	rows = rows[:min(len(rows), maxRows)]
	same := func(r *compare.Row) bool { return r.Verdict == compare.Same }
	d.rows(rows, func(r *compare.Row) bool { return !same(r) })
	if slices.ContainsFunc(rows, same) {
		d.b.WriteString("<details><summary>Unchanged</summary>\n\n")
		d.rows(rows, same)
		d.b.WriteString("</details>\n\n")
	}
	if more := len(res.Rows) - len(rows); more > 0 {
		d.Line(fmt.Sprintf("%d more rows are left out; the table and json formats have them all.", more))
	}
}

// ComparisonTables returns the packages of a comparison, and a table of each one's rows.
func ComparisonTables(res *compare.Result) (packages []string, tables map[string][][]string) {
	return byPackage(res.Rows, everyRow)
}
