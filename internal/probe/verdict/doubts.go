package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
)

// Doubts lists the variants that more rounds of one cell, at one distance, would tell about.
type Doubts struct {
	Open      []string // in a question by name that is not resolved
	Imprecise []string // in one that is, but with a wide interval
	Rivals    []string // in any other comparison that matters and is not resolved
	// Decides is false for a cell that is measured only for the table.
	Decides bool
}

var (
	// precise leaves the report's interval, which is narrower, well within the margin.
	precise = math.Log1p(0.04)
	// A comparison that is still open with an interval this narrow lies on the margin.
	hopeless = math.Log1p(0.01)
)

// FindDoubts applies the stopping rule. It looks at the rounds of c in which a cache line took about lineNs.
func FindDoubts(q *results.Question, c *results.Cell, lineNs float64, baseline string) Doubts {
	a := newAgenda(q, baseline)
	e := newEvidence(a, filter(c, func(ns float64) bool { return SameDistance(ns, lineNs) }), stats.Sequential)
	d := Doubts{Decides: decides(a, q, c)}
	open := func(a, b string) bool {
		i := e.compare(a, b)
		return a != b && i.Word(margin) == stats.Unknown && i.Reach()-e.bias() > hopeless
	}
	if len(a.competitors) == 0 {
		return d
	}
	named, others := pairsOf(a.contrasts), pairsOf(a.followUps())
	if !c.Contended() {
		named, others = nil, nil
	}
	leader := e.fastest(a.competitors)
	for _, name := range a.competitors {
		others = append(others, pairOf(leader, name))
	}
	if slices.Contains(a.variants, baseline) {
		for _, name := range a.variants {
			others = append(others, pairOf(baseline, name))
		}
	}
	for _, p := range named {
		if open(p.first, p.second) {
			d.Open = append(d.Open, p.first, p.second)
		} else if e.compare(p.first, p.second).Reach()-e.bias() > precise {
			d.Imprecise = append(d.Imprecise, p.first, p.second)
		}
	}
	for _, p := range others {
		if open(p.first, p.second) {
			d.Rivals = append(d.Rivals, p.first, p.second)
		}
	}
	return d
}

// decides reports whether a cell has a say in the winner. A lone worker never runs
// a delay, so among spinlocks it has none, unless nothing else was asked for.
func decides(a *agenda, q *results.Question, c *results.Cell) bool {
	return c.Contended() || len(a.contrasts) == 0 || !slices.ContainsFunc(q.Cells, (*results.Cell).Contended)
}
