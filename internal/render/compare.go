package render

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/notice"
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

func deltaOf(r *compare.Row) string {
	switch {
	case r.Delta != nil:
		return fmt.Sprintf("%+.2f%%", 100**r.Delta)
	case r.P != nil:
		return "from zero"
	}
	return "-"
}

func intervalOf(r *compare.Row) string {
	if r.DeltaInterval == nil {
		return "-"
	}
	return fmt.Sprintf("%+.1f%% to %+.1f%%", 100*r.DeltaInterval[0], 100*r.DeltaInterval[1])
}

// notesOn returns all that is said of a row beside its verdict.
func notesOn(r *compare.Row) string {
	notes := r.Method
	if r.Note != nil {
		notes = append([]notice.Notice{*r.Note}, notes...)
	}
	return strings.Join(Notices(notes), "; ")
}

func verdictOf(r *compare.Row) string {
	verdict := string(r.Verdict)
	if r.DecidedBy != "" {
		verdict += ", by " + string(r.DecidedBy)
	}
	if r.Ignored {
		verdict += " (ignored)"
	}
	if notes := notesOn(r); notes != "" {
		verdict += " (" + notes + ")"
	}
	if r.SourceChanged {
		verdict += " (its source changed)"
	}
	return verdict
}

func rowCells(r *compare.Row) []string {
	p := "-"
	if r.P != nil && (r.Unit != compare.Instructions || !r.Exact) {
		p = fmt.Sprintf("%.3f", *r.P)
	}
	return []string{
		r.Name, r.Unit, value(r.Old, r.OldInterval, r.Unit), value(r.New, r.NewInterval, r.Unit),
		deltaOf(r), intervalOf(r), p, fmt.Sprintf("%d+%d", r.OldSamples, r.NewSamples), verdictOf(r),
	}
}

// Warnings returns a comparison's remarks, and then its warnings.
func Warnings(res *compare.Result) []string { return Notices(slices.Concat(res.Remarks, res.Warnings)) }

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
	unit := r.Growth[0].Unit
	table = [][]string{{"function", "line", "old " + unit, "new", "growth", "mostly in"}}
	for _, g := range r.Growth {
		cost := func(v float64) string { return value(&v, nil, unit) }
		table = append(table, []string{g.Function, cmp.Or(g.Position, "-"), cost(g.Old), cost(g.New), "+" + cost(g.New-g.Old), cmp.Or(g.Callee, "itself")})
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
	for _, remark := range Notices(res.Remarks) {
		d.b.WriteString(d.escape(capital(remark)) + ".\n")
	}
	if res.Seed != 0 {
		d.Line(seedLine(res))
	}
	d.b.WriteString(d.escape(Headline(res)) + "\n")
}

func seedLine(res *compare.Result) string {
	return fmt.Sprintf("The layouts and their order are those of --seed %d.", res.Seed)
}

// ComparisonTables returns the packages of a comparison, and a table of each one's rows.
func ComparisonTables(res *compare.Result) (packages []string, tables map[string][][]string) {
	return byPackage(res.Rows, everyRow)
}
