package render

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// A mail fits one screen, and survives being quoted twice.
const (
	mailLines = 45
	mailWidth = 72
)

// A detail is how much a mail says. Each leaves out more than the one before.
type detail int

const (
	everything    detail = iota
	noOthers             // nothing of the questions that have no answers by name
	noOpenCells          // their number, and not their names
	noWhy                // no explanation of a win
	headlinesOnly        // no figures in the answers
	noTable
)

// Mail returns the machine, the table of the first question and the answers, as
// plain text with as much detail as fits.
func Mail(reports []*verdict.Report) string {
	var lines []string
	for level := everything; level <= noTable; level++ {
		d := &Doc{width: mailWidth}
		for _, r := range reports {
			d.mail(r, level)
			d.Gap()
		}
		lines = hardWrap(strings.ReplaceAll(d.String(), "µs", "us"))
		if len(lines) <= mailLines {
			return strings.Join(lines, "\n") + "\n"
		}
	}
	return strings.Join(append(lines[:mailLines-1], "[Cut to fit. Give each machine a mail of its own.]"), "\n") + "\n"
}

// hardWrap breaks the lines that have a word too long to fold, such as a path.
func hardWrap(text string) (lines []string) {
	for line := range strings.Lines(text) {
		runes := []rune(strings.TrimSuffix(line, "\n"))
		for len(runes) > mailWidth {
			lines, runes = append(lines, string(runes[:mailWidth])), runes[mailWidth:]
		}
		lines = append(lines, string(runes))
	}
	return lines
}

func (d *Doc) mail(r *verdict.Report, level detail) {
	d.Line("Machine: " + ReportLine(r))
	d.Line("Kernel: " + cmp.Or(r.Machine.Kernel, "unknown"))
	d.Line("Command: " + cmp.Or(r.Runs[0].Command, "unknown"))
	if len(r.Verdicts) == 0 {
		return
	}
	// The spinlocks lead, wherever they came in the run.
	lead := r.Verdicts[max(0, slices.IndexFunc(r.Verdicts, func(v *verdict.Verdict) bool { return len(v.Answers) > 0 }))]
	if level < noTable && len(Groups(lead)) > 0 {
		d.Gap()
		d.Line(Title(lead) + ", ns/op (* not shown to be over 5% slower; ? not resolved)")
		d.Table(mailTable(lead))
		d.Gap()
	}
	for _, a := range Answers(lead) {
		text := a.Text
		if level >= headlinesOnly {
			text = a.Headline
		} else if level >= noOpenCells {
			text = a.Brief
		}
		d.Line(a.Question + " " + text)
		if a.Why != "" && level < noWhy {
			d.Line("  Why: " + a.Why)
		}
	}
	if len(lead.Answers) == 0 || len(lead.Ranking) == 0 {
		d.Line(Title(lead) + ": " + brief(lead))
	}
	others := slices.DeleteFunc(slices.Clone(r.Verdicts), func(v *verdict.Verdict) bool {
		return v == lead || level >= noTable || level >= noOthers && len(v.Answers) == 0
	})
	if len(others) > 0 {
		d.Gap()
	}
	for _, v := range others {
		d.gist(v)
	}
}

// mailTable has TAS and TTAS with each delay, in as many cells as fit.
func mailTable(v *verdict.Verdict) [][]string {
	variants := slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool { return !asks.Mailed(name) })
	if len(variants) == 0 {
		variants = v.Variants
	}
	const mostColumns = 10
	for columns := mostColumns; ; columns-- {
		rows := overview(v, variants, columns)
		var trial Doc
		trial.Table(rows)
		tooWide := slices.ContainsFunc(strings.Split(trial.String(), "\n"), func(line string) bool { return utf8.RuneCountInString(line) > mailWidth })
		if !tooWide || columns == 1 {
			return rows
		}
	}
}
