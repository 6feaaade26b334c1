package render

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// The first screen fits a terminal.
const screenLines, screenWidth = 30, 100

// HasAnswers reports whether a report has questions by name. Without any, its tables are its answer.
func HasAnswers(r *verdict.Report) bool { return slices.ContainsFunc(r.Verdicts, answered) }

func answered(v *verdict.Verdict) bool { return len(v.Answers) > 0 && len(v.Ranking) > 0 }

// A detail is how much a screen has.
type detail struct {
	rows     int  // of the table
	gaps     bool // between the parts
	others   bool // the questions that have no answers by name
	verdicts int  // of those that have
}

// details has less in each than in the one before.
var details = []detail{
	{10, true, true, 9}, {7, true, true, 9}, {5, true, true, 9}, {4, true, true, 9}, {7, true, false, 9}, {4, true, false, 9},
	{4, false, false, 9}, {3, false, false, 9}, {4, true, false, 2}, {3, false, false, 2}, {3, false, false, 1}, {0, false, false, 1},
}

// fit returns the most detailed text that has at most so many lines, or else the start of the least.
func fit(lines, width int, fill func(*Doc, detail)) string {
	var text []string
	for _, level := range details {
		d := &Doc{width: width}
		fill(d, level)
		if text = hardWrap(d.String(), width); len(text) <= lines {
			return strings.Join(text, "\n") + "\n"
		}
	}
	return strings.Join(append(text[:lines-1], "[Cut to fit; --verbose has the rest.]"), "\n") + "\n"
}

// hardWrap breaks the lines that have a word too long to fold, such as a path.
func hardWrap(text string, width int) (lines []string) {
	for line := range strings.Lines(text) {
		runes := []rune(strings.TrimSuffix(line, "\n"))
		for len(runes) > width {
			lines, runes = append(lines, string(runes[:width])), runes[width:]
		}
		lines = append(lines, string(runes))
	}
	return lines
}

// Screen shows the machine, each answer with its conditions, a small table, and what to do.
func (d *Doc) Screen(r *verdict.Report) {
	d.b.WriteString(fit(screenLines, screenWidth, func(d *Doc, level detail) {
		d.Heading(ReportLine(r))
		d.glance(r, level)
		d.Line(join(" ", WhatToDo(r), "--verbose has the evidence."))
	}))
}

// glance is what the screen, the mail and the full report have in common.
func (d *Doc) glance(r *verdict.Report, level detail) {
	gap := func() {
		if level.gaps {
			d.Gap()
		}
	}
	named := slices.DeleteFunc(slices.Clone(r.Verdicts), func(v *verdict.Verdict) bool { return !answered(v) })
	if len(named) > 0 {
		d.Line(Terms(r))
	}
	gap()
	for _, v := range named[:min(len(named), level.verdicts)] {
		for _, line := range gist(v) {
			d.Line(line)
		}
	}
	for _, v := range r.Verdicts {
		if !answered(v) && (level.others || len(named) == 0) {
			d.Line(fastest(v))
		}
	}
	if gap(); len(named) > 0 && level.rows > 0 {
		d.Table(LoadTable(named[0], level.rows, cmp.Or(d.width, screenWidth)))
		gap()
	}
}

// Terms defines the words of the answers.
func Terms(r *verdict.Report) string {
	v := r.Verdicts[slices.IndexFunc(r.Verdicts, answered)]
	workers := each(v.Answers[0].Contest.Readings, func(r verdict.Reading) int { return r.Cell.Workers })
	who := "Workers"
	if len(workers) > 0 {
		modes := distinct(each(v.Cells, func(c *verdict.Cell) string { return verdict.Plural(c.Mode) }))
		who = strings.Join(distinct(each([]int{slices.Min(workers), slices.Max(workers)}, strconv.Itoa)), " to ") + " " + strings.Join(modes, " or ")
	}
	return join(" ", fmt.Sprintf("%s take turns at a spinlock; a hold is the work inside it. To try it, TAS writes, and TTAS first reads. "+
		"Between tries comes a delay, such as the instruction %s.", who, Choice(asks.Instruction(v.Variants))), distances(r))
}

var subjects = map[string]string{"spin": "", asks.Lengths: "", "pgspin": "PostgreSQL's lock, which sleeps", "ring": "a ring of queues under PostgreSQL's lock"}

// Subject says what a verdict's answers are about.
func Subject(v *verdict.Verdict) string {
	subject := cmp.Or(subjects[v.Question], v.Question)
	switch v.Question {
	case "spin":
		subject = "a bare spinlock"
	case asks.Lengths:
		subject = "the length of the delay"
	}
	return join(", ", capital(subject), onCores(v)) + " (" + v.Question + ")"
}

// gist has a paragraph for each of a verdict's answers. One about another lock than the bare one says so.
func gist(v *verdict.Verdict) []string {
	lines := each(Answers(v), func(a Answer) string { return a.Question + " " + a.Headline })
	subject, known := subjects[v.Question]
	if !known {
		subject = v.Question
	}
	heading := onCores(v)
	if most := Busiest(v.Cells); subject != "" {
		heading = join(", ", fmt.Sprintf("in %s, with %s", subject, crewOf(v, most)), heading)
	}
	switch {
	case heading == "":
		return lines
	case len(lines) == 1:
		return []string{capital(heading) + ": " + strings.ToLower(lines[0][:1]) + lines[0][1:]}
	}
	return append([]string{capital(heading) + ":"}, each(lines, func(line string) string { return "  " + line })...)
}

func onCores(v *verdict.Verdict) string {
	if v.Core == "" {
		return ""
	}
	return "on " + v.Core + " cores"
}

func crewOf(v *verdict.Verdict, most *verdict.Cell) string {
	s := fmt.Sprintf("%d %s", most.Workers, verdict.Plural(most.Mode))
	if slices.ContainsFunc(v.Cells, func(c *verdict.Cell) bool { return c.Workers < most.Workers }) {
		return "up to " + s
	}
	return s
}

// The core questions that have no answers by name, and their variants, in plain words.
var (
	operations = map[string]string{"fetchadd": "atomic add", "exchange": "atomic swap", "fence": "full fence"}
	ways       = map[string]string{
		"intrinsic": "the compiler's own", "xadd": "XADD", "xchg": "XCHG", "lse": "LSE", "llsc": "LL/SC", "casloop": "a compare-and-swap loop",
		"u64sim": "emulation in 32 bits", "mfence": "MFENCE", "locked-nop": "a locked no-op", "dmb-ish": "DMB ISH",
	}
)

// fastest gives a verdict that has no answers by name in a line.
func fastest(v *verdict.Verdict) string {
	if operations[v.Question] == "" || len(v.Ranking) < 2 {
		return Title(v) + ": " + brief(v)
	}
	question := join(" ", "Fastest", operations[v.Question], onCores(v)) + "? "
	way := func(name string) string { return cmp.Or(ways[name], name) }
	switch v.Ending {
	case verdict.NoDifference:
		return question + "All are within 5%."
	case verdict.Undecided:
		return question + "Open: none is shown to be faster, nor all to be within 5%."
	}
	// The nearest loser says more of the gain than the worst one does.
	s := question + capital(strings.Join(each(append([]string{*v.Winner}, v.Tied...), way), ", or "))
	if i := slices.IndexFunc(v.Ranking[1:], func(name string) bool { return !slices.Contains(v.Tied, name) && v.WorstLoss[name] > 0 }); i >= 0 {
		s += fmt.Sprintf(", by up to %s over %s", size(v.WorstLoss[v.Ranking[1+i]]), way(v.Ranking[1+i]))
	}
	return s + "."
}

// WhatToDo advises on a spinlock of one's own, on the library, and on what is open.
func WhatToDo(r *verdict.Report) string {
	var advice []string
	if i := slices.IndexFunc(r.Verdicts, func(v *verdict.Verdict) bool { return v.Question == "spin" && answered(v) }); i >= 0 {
		advice = append(advice, ownSpinlock(r.Verdicts[i]))
	}
	switch rec := r.Recommendation; {
	case rec == nil:
	case rec.Setting == "":
		advice = append(advice, "In Go, keep Spinwright's defaults.")
	default:
		advice = append(advice, "In Go, set SPINWRIGHT="+rec.Setting+" for Spinwright.")
	}
	return join(" ", append(advice, toSettle(r))...)
}

func ownSpinlock(v *verdict.Verdict) string {
	compared := func(name string) bool {
		return slices.ContainsFunc(v.Answers, func(a verdict.Answer) bool { return slices.Contains(a.Variants[:], name) })
	}
	i := slices.IndexFunc(v.Ranking, compared)
	switch {
	case i >= 0 && slices.ContainsFunc(v.Answers, func(a verdict.Answer) bool { return a.Pick != nil }):
		acquire, delay, _ := strings.Cut(v.Ranking[i], "+")
		return fmt.Sprintf("For a spinlock of your own here, %s with %s loses least.", Choice(acquire), Choice(delay))
	case !slices.ContainsFunc(v.Answers, func(a verdict.Answer) bool { return !a.Answered() }):
		return "For a spinlock of your own here, these choices hardly matter."
	}
	return ""
}

// toSettle gives the command for the first answer that is open.
func toSettle(r *verdict.Report) string {
	const least, margin = 20 * time.Second, 2 // times the estimate, which is rough
	for _, v := range r.Verdicts {
		if i := slices.IndexFunc(v.Answers, func(a verdict.Answer) bool { return a.SettleSeconds > 0 }); i >= 0 {
			a := v.Answers[i]
			words := []string{"probe", "run", v.Question, "--variants", a.Variants[0] + "," + a.Variants[1]}
			if v.Question != "spin" && !slices.ContainsFunc(v.Cells, func(c *verdict.Cell) bool { return c.Workers != v.Cells[0].Workers }) {
				words = append(words, "--workers", strconv.Itoa(v.Cells[0].Workers))
			}
			need := max(least, margin*time.Duration(a.SettleSeconds)*time.Second)
			return `To settle what is open, run "` + CommandLine(append(words, "--time", need.String())) + `".`
		}
	}
	return ""
}
