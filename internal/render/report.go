package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/verdict"
)

// ReportLine names the machine, and says how its results came about if that is unusual.
func ReportLine(r *verdict.Report) string {
	s := MachineLine(r.Machine)
	if r.Harness != "" {
		s += "; measured in " + strings.ToUpper(r.Harness)
	}
	if r.RunCount > 1 {
		s += fmt.Sprintf("; %d runs pooled", r.RunCount)
	}
	return s
}

// Report shows the answers by name, if there are any, and then every cell of every verdict.
func (d *Doc) Report(r *verdict.Report) {
	d.width = screenWidth
	d.Heading(ReportLine(r))
	if HasAnswers(r) {
		d.glance(r, details[0])
		d.Line(WhatToDo(r))
		d.Gap()
		d.Line(VariantTerms)
	}
	d.evidence(r)
}

// VariantTerms defines the words of the evidence.
const VariantTerms = "In the evidence, ttas+pause is TTAS with PAUSE, and pause:8 is 8 PAUSEs between tries. A cell is one set of conditions: " +
	"think is the work between holds, and line is a cache line's time between the CPUs. A poll is a try that failed."

func (d *Doc) evidence(r *verdict.Report) {
	d.Line(Legend + "; (…) is a reference, and cannot win")
	for _, v := range r.Verdicts {
		d.Gap()
		d.Heading(Title(v) + ": " + Reason(v))
		d.answers(v)
		gs := Groups(v)
		for i, g := range gs {
			d.Gap()
			d.Table(TimeTable(v, g, i == 0))
		}
		for _, g := range gs {
			if c := Busiest(g.Cells); c == Busiest(v.Cells) || timedInFull(c) {
				d.Gap()
				d.Table(CostTable(v, c))
			}
		}
		for _, line := range Footnotes(v) {
			d.Line(line)
		}
	}
	d.Gap()
	d.recommendation(r.Recommendation)
}

// Footnotes qualify a verdict.
func Footnotes(v *verdict.Verdict) (lines []string) {
	for _, flip := range flips(v) {
		lines = append(lines, "The order flips: "+flip+".")
	}
	if len(v.Ranking) > 0 {
		lines = append(lines, noise(v))
	}
	return slices.Concat(lines, oneDistance(v), gaps(v))
}

// oneDistance gives the transfer time where no cell's name does.
func oneDistance(v *verdict.Verdict) []string {
	i := slices.IndexFunc(v.Cells, func(c *verdict.Cell) bool { return c.LineNs != 0 })
	if i < 0 || v.Cells[i].Level != 0 {
		return nil
	}
	return []string{fmt.Sprintf("A cache line moved in about %.0f ns throughout; no other distance was met.", v.Cells[i].LineNs)}
}

// gaps names the cells that are in no table.
func gaps(v *verdict.Verdict) (lines []string) {
	var empty []string
	for _, c := range v.Cells {
		if len(c.Variants) == 0 {
			empty = append(empty, c.Name)
		}
	}
	if len(empty) > 0 {
		lines = append(lines, Title(v)+" got no sample at "+strings.Join(empty, "; ")+".")
	}
	if len(v.LeftOut) > 0 {
		lines = append(lines, Title(v)+" left out, to fit the time: "+strings.Join(v.LeftOut, "; ")+".")
	}
	return lines
}

func noise(v *verdict.Verdict) string {
	var worst float64
	var differs, judged int
	for _, c := range v.Cells {
		if !c.Judged() {
			continue
		}
		worst = max(worst, c.Noise)
		judged++
		if c.ControlDiffers {
			differs++
		}
	}
	return fmt.Sprintf("Control: up to %s from its twin; beyond doubt in %d of %d cells.", Percent(worst), differs, judged)
}

func (d *Doc) answers(v *verdict.Verdict) {
	for _, a := range Answers(v) {
		d.Line(a.Question + " " + cmp.Or(a.Evidence, a.Headline))
		if a.Why != "" {
			d.Line("  Why: " + a.Why)
		}
	}
}

func (d *Doc) recommendation(rec *verdict.Recommendation) {
	if rec == nil {
		return
	}
	sentence, setting := Recommended(rec)
	if d.Line(sentence); setting != "" {
		d.Table([][]string{{setting}})
	}
}

func brief(v *verdict.Verdict) string {
	if v.Winner == nil {
		return Reason(v)
	}
	s := *v.Winner + " wins"
	if loss := v.WorstLoss[*v.Winner]; loss > 0 {
		s += fmt.Sprintf(" (worst loss %s)", Percent(loss))
	}
	return s + caveats(v)
}
