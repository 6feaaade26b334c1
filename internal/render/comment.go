package render

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

// rank orders rows by how much they matter to a reviewer. Those below unmoved are shown without a click.
func rank(r *compare.Row) int {
	switch {
	case r.Problem == compare.BrokenNow && !r.Ignored, r.Decides() && r.Verdict == compare.Regressed:
		return 0
	case r.Suspect, compare.MayHaveRegressed(r):
		return 1
	case r.Decides() && r.Verdict == compare.Improved:
		return 2
	case r.Verdict == compare.Untouched:
		return unmoved + 2
	case r.Verdict == compare.Same:
		return unmoved + 1
	}
	return unmoved
}

const unmoved = 3

// comment shows a comparison for a pull request: the verdict and the rows that moved most, in about ten lines. The rest is folded.
func (d *Doc) comment(res *compare.Result) {
	const shown = 6
	rows := slices.Clone(res.Rows)
	slices.SortStableFunc(rows, func(a, b *compare.Row) int {
		if rank(a) != rank(b) || rank(a) >= unmoved {
			return rank(a) - rank(b)
		}
		return cmp.Compare(math.Abs(b.Gain().Mean), math.Abs(a.Gain().Mean))
	})
	moved := slices.DeleteFunc(slices.Clone(rows), func(r *compare.Row) bool { return rank(r) >= unmoved })

	verdict, details, _ := strings.Cut(Headline(res), "; ")
	d.Heading(verdict)
	counts, rest, _ := strings.Cut(details, "; ")
	if counts != "" {
		d.Line(capital(counts) + ".")
	}
	if len(moved) > 0 {
		d.Table(movedTable(moved[:min(len(moved), shown)]))
	}
	if len(moved) > shown {
		d.Line(fmt.Sprintf("%d more moved.", len(moved)-shown))
	}
	remarks := Notices(res.Remarks)
	for _, remark := range remarks[:min(len(remarks), shown/2)] {
		d.Line(capital(remark) + ".")
	}

	summary := "All " + count(len(rows), "row")
	if n := len(Notices(res.Warnings)); n > 0 {
		summary += ", and " + count(n, "warning")
	}
	d.b.WriteString("<details><summary>" + summary + "</summary>\n\n")
	if rest != "" {
		d.Line(capital(rest) + ".")
	}
	d.settle(res.Settle)
	d.folded(rows, slices.Concat(remarks[min(len(remarks), shown/2):], Notices(res.Warnings)))
	if res.Seed != 0 {
		d.Line(seedLine(res))
	}
	d.b.WriteString("</details>\n")
}

func movedTable(rows []*compare.Row) [][]string {
	table := [][]string{{"benchmark", "unit", "old", "new", "change", "verdict"}}
	severalPackages := slices.ContainsFunc(rows, func(r *compare.Row) bool { return r.Package != rows[0].Package })
	for _, r := range rows {
		name, change, verdict := r.Name, deltaOf(r), verdictOf(r)
		if severalPackages {
			name = path.Base(r.Package) + "." + name
		}
		if r.DeltaInterval != nil && !r.Exact {
			change += " (" + intervalOf(r) + ")"
		}
		if c := r.Counted(); c != nil {
			change += ", instructions " + deltaOf(c)
		}
		if len(r.Growth) > 0 && r.Growth[0].Position != "" {
			verdict += ", at " + r.Growth[0].Position
		}
		table = append(table, []string{name, r.Unit, value(r.Old, nil, r.Unit), value(r.New, nil, r.Unit), change, verdict})
	}
	return table
}

// folded adds the warnings and the rows, as many of each as a comment holds.
func (d *Doc) folded(rows []*compare.Row, warnings []string) {
	const room = 60_000 // bytes; GitHub takes 65,536 characters
	for most := min(max(len(rows), len(warnings)), room/len("| a | b |")); ; most = most * 3 / 4 {
		part := Doc{Markdown: true}
		for _, w := range warnings[:min(len(warnings), most)] {
			part.Line("Warning: " + oneLine(w))
		}
		kept := rows[:min(len(rows), most)]
		part.growth(kept)
		part.rows(kept, everyRow)
		if most < max(len(rows), len(warnings)) {
			part.Line(fmt.Sprintf("Only %d rows fit here; the table and json formats have them all.", len(kept)))
		}
		if d.b.Len()+part.b.Len() <= room || most == 0 {
			d.b.WriteString(part.b.String())
			return
		}
	}
}
