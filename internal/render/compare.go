package render

import (
	"cmp"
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

var rowHeader = []string{"benchmark", "unit", "old", "new", "delta", "interval", "p", "samples", "verdict"}

func rowCells(r *compare.Row) []string {
	delta, interval, p, verdict := "-", "-", "-", string(r.Verdict)
	if r.P != nil {
		delta, p = "from zero", fmt.Sprintf("%.3f", *r.P)
	}
	if r.Delta != nil {
		delta = fmt.Sprintf("%+.2f%%", 100**r.Delta)
	}
	if r.DeltaInterval != nil {
		interval = fmt.Sprintf("%+.1f%% to %+.1f%%", 100*r.DeltaInterval[0], 100*r.DeltaInterval[1])
	}
	if r.Ignored {
		verdict += " (ignored)"
	}
	if r.Note != nil {
		verdict += " (" + Note(r.Note) + ")"
	}
	if r.SourceChanged {
		verdict += " (its source changed)"
	}
	return []string{
		r.Name, r.Unit, value(r.Old, r.OldInterval, r.Unit), value(r.New, r.NewInterval, r.Unit),
		delta, interval, p, fmt.Sprintf("%d+%d", r.OldSamples, r.NewSamples), verdict,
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

// GrowthTable returns a title and a table for the functions that grew in a row.
func GrowthTable(r *compare.Row) (title string, table [][]string) {
	unit := "sec/op"
	if r.IsMemory() {
		unit = r.Unit
	}
	table = [][]string{{"function", "old " + unit, "new", "growth", "mostly in"}}
	for _, g := range r.Growth {
		cost := func(v float64) string { return value(&v, nil, unit) }
		table = append(table, []string{g.Function, cost(g.Old), cost(g.New), "+" + cost(g.New-g.Old), cmp.Or(g.Callee, "itself")})
	}
	return "What grew most in " + r.Name + ", " + r.Unit, table
}

func (d *Doc) growth(rows []*compare.Row) {
	for _, r := range rows {
		if len(r.Growth) > 0 {
			title, table := GrowthTable(r)
			d.Line(title + ":")
			d.Table(table)
			d.Gap()
		}
	}
}

func (d *Doc) settle(command []string) {
	if command != nil {
		d.Line("To settle it:")
		d.Command(CommandLine(command))
		d.Gap()
	}
}

// Comparison shows a comparison. As plain text it ends with the outcome, on one line.
func (d *Doc) Comparison(res *compare.Result) {
	if d.Markdown {
		d.comment(res)
		return
	}
	d.rows(res.Rows, everyRow)
	d.growth(res.Rows)
	d.settle(res.Settle)
	d.b.WriteString(d.escape(Headline(res)) + "\n")
}

// rank orders rows by how much they matter to a reviewer.
func rank(r *compare.Row) int {
	order := []compare.Verdict{compare.Regressed, compare.Unknown, compare.Removed, compare.Improved, compare.Added, compare.Same}
	if r.Ignored && r.Verdict != compare.Same {
		return len(order) - 2
	}
	return slices.Index(order, r.Verdict)
}

// comment shows a comparison for a pull request: the outcome, the regressions and then the other changes.
// The rest is folded away, and cut to the size of a comment.
func (d *Doc) comment(res *compare.Result) {
	verdict, details, _ := strings.Cut(Headline(res), "; ")
	d.Heading(verdict)
	if details != "" {
		d.Line(capital(details) + ".")
	}
	d.settle(res.Settle)
	const maxRows = 300
	rows := slices.Clone(res.Rows)
	slices.SortStableFunc(rows, func(a, b *compare.Row) int { return rank(a) - rank(b) })
	rows = rows[:min(len(rows), maxRows)]
	regressed := func(r *compare.Row) bool { return rank(r) == 0 }
	same := func(r *compare.Row) bool { return r.Verdict == compare.Same }
	d.rows(rows, regressed)
	d.growth(rows)
	d.rows(rows, func(r *compare.Row) bool { return !regressed(r) && !same(r) })
	for _, w := range Notices(res.Warnings) {
		d.Line("Warning: " + oneLine(w))
	}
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
