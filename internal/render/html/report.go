package html

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
)

// Reports returns the page for one or more machines.
func Reports(reports []*verdict.Report) (string, error) {
	var sections []section
	if len(reports) > 1 {
		machines := section{Major: true, Title: "All machines"}
		for i, r := range reports {
			machines.Lines = append(machines.Lines, fmt.Sprintf("Machine %d: %s", i+1, render.ReportLine(r)))
		}
		sections = append(sections, machines)
		for _, f := range verdict.Fleet(reports) {
			sections = append(sections, section{Title: f.Question, Lead: render.FleetReason(f), Tables: [][][]string{render.FleetTable(f)}})
		}
	}
	for _, r := range reports {
		more, err := reportSections(r)
		if err != nil {
			return "", err
		}
		sections = append(sections, more...)
	}
	return page("Spinwright probe report", sections)
}

// reportSections leads with the answers. The recommendation and every verdict follow.
func reportSections(r *verdict.Report) ([]section, error) {
	sections := []section{{Major: true, Title: render.ReportLine(r)}}
	if render.HasAnswers(r) {
		sections[0].Lead, sections[0].Lines = render.WhatToDo(r), []string{render.Terms(r)}
	}
	var details []section
	for _, v := range r.Verdicts {
		answers, errAnswers := answerSection(v)
		detail, errDetail := verdictSection(v)
		if err := errors.Join(errAnswers, errDetail); err != nil {
			return nil, fmt.Errorf("plotting %s: %w", render.Title(v), err)
		}
		if len(answers.Cards) > 0 {
			if len(sections) == 1 && len(v.Ranking) > 0 {
				const rows, width = 12, 120
				answers.Glance, answers.Tables = true, [][][]string{render.LoadTable(v, rows, width)}
			}
			sections = append(sections, answers)
		}
		details = append(details, detail)
	}
	if rec := r.Recommendation; rec != nil {
		sentence, setting := render.Recommended(rec)
		sections = append(sections, section{Title: "For the library", Lines: []string{sentence}, Code: setting})
	}
	facts := render.MachineFacts(r.Machine)
	for _, run := range r.Runs {
		facts = append(facts, []string{"probe", run.Version}, []string{"command", run.Command})
	}
	return slices.Concat(sections, details, []section{{Title: "The machine", Tables: [][][]string{facts}}}), nil
}

func answerSection(v *verdict.Verdict) (s section, err error) {
	s = section{Title: render.Subject(v), FoldedTitle: "The evidence", FoldedLines: []string{render.VariantTerms}}
	for _, a := range render.Answers(v) {
		c := card{Question: a.Question, State: string(a.State), Lead: a.Headline}
		if a.Answered() && a.State == verdict.Open {
			c.State = ""
		}
		if a.ID == asks.BestLength {
			s.Figures, err = lengthFigures(v, a)
			first := min(1, len(s.Figures))
			c.Figures, s.Figures = s.Figures[:first], s.Figures[first:]
		} else {
			c.Figures, err = ratioFigures(a)
		}
		if err != nil {
			return s, err
		}
		if s.FoldedLines = append(s.FoldedLines, a.Question+" "+a.Evidence); a.Why != "" {
			s.FoldedLines = append(s.FoldedLines, "Why: "+a.Why)
		}
		s.Cards, s.Folded = append(s.Cards, c), append(s.Folded, render.RatioTable(a.Variants[0]+" over "+a.Variants[1], a.Cells))
	}
	return s, nil
}

// plotted lists the variants that get a line. Of a table of spinlocks those are the
// winner and the ones that the answers compare: all would lie on top of one another.
func plotted(v *verdict.Verdict) []string {
	return slices.DeleteFunc(slices.Clone(v.Variants), func(name string) bool {
		compared := slices.ContainsFunc(v.Answers, func(a verdict.Answer) bool { return slices.Contains(a.Variants[:], name) })
		return len(v.Answers) > 0 && !compared && (v.Winner == nil || *v.Winner != name)
	})
}

func verdictSection(v *verdict.Verdict) (section, error) {
	s := section{Title: render.Title(v), Lead: render.Reason(v), Lines: render.Footnotes(v), FoldedTitle: "The numbers: " + render.Legend}
	s.Legend = legendOf(plotted(v))
	p, err := lossMap(v)
	if err := s.addPlot("Worst-case loss of time that is beyond doubt", p, err); err != nil {
		return s, err
	}
	gs := render.Groups(v)
	for i, g := range gs {
		s.Folded = append(s.Folded, render.TimeTable(v, g, i == 0), render.CostTable(v, render.Busiest(g.Cells)))
		if g.Cells[0].Searched {
			continue
		}
		p, err := throughput.plot(v, g)
		if err := s.addPlot("Throughput, 95% intervals: "+g.Name, p, err); err != nil {
			return s, err
		}
	}
	for _, g := range gs[:min(1, len(gs))] {
		for _, m := range []measure{fairness, tailWait, longWait} {
			p, err := m.plot(v, g)
			if err := s.addPlot(strings.ToUpper(m.axis[:1])+m.axis[1:]+": "+g.Name, p, err); err != nil {
				return s, err
			}
		}
	}
	if v.Baseline != nil {
		for _, change := range v.Baseline.Changes {
			s.Tables = append(s.Tables, render.RatioTable(change.Variant+" relative to "+v.Baseline.Variant, change.Cells))
		}
	}
	return s, nil
}
