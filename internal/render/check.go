package render

import (
	"fmt"

	"github.com/spinwright/spinwright/internal/probe/selfcheck"
)

// Check shows the tests of the primitives.
func (d *Doc) Check(r *selfcheck.Report) {
	d.Heading(machineLine(r.Machine))
	d.Gap()
	count := func(c selfcheck.Count) string { return fmt.Sprintf("%d/%d", c.Seen, c.Trials) }
	rows := [][]string{{"test", "of", "faults with", "faults without", "result"}}
	for _, row := range r.Rows {
		result := row.Result
		if row.Note != "" {
			result += " (" + row.Note + ")"
		}
		rows = append(rows, []string{row.Test, row.Subject, count(row.With), count(row.Control), result})
	}
	d.Table(rows)
	d.Gap()
	d.Line(fmt.Sprintf("Passed: %d. Failures: %d. Not exercised: %d, because even the control without the protection showed no fault.",
		r.Count(selfcheck.Passed), r.Count(selfcheck.Failed), r.Count(selfcheck.NotExercised)))
}
