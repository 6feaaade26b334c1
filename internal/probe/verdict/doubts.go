package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/cores"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
)

// Doubts lists the variants that more rounds of one cell, at one distance, would tell about.
type Doubts struct {
	Open   []string // in a question by name that the report could not answer yet
	Unsure []string // in one that it could, but that the stopping rule has not settled, or whose interval is wide
	Rivals []string // in any other comparison that matters and is not resolved
	// Decides is false for a cell that is measured only for the table.
	Decides bool
	// Ahead has those of each question by name in which one is ahead by enough to look for the end of that gain.
	Ahead []string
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
	const distances = 2 // at which the report may have each cell
	for _, other := range q.Cells {
		a.cells[other.Searched] += distances
	}
	data := filter(c, func(ns float64) bool { return cores.SameDistance(ns, lineNs) })
	e := newEvidence(a, data, stats.Sequential)
	report := newEvidence(a, data, stats.Final)
	d := Doubts{Decides: decides(a, q, c)}
	open := func(i stats.Interval) bool { return i.Word(margin) == stats.Unknown && i.Reach()-e.bias() > hopeless }
	if len(a.competitors) == 0 {
		return d
	}
	named, others := pairsOf(a.contrasts), pairsOf(a.followUps())
	if !c.Contended() {
		named, others = nil, nil
	}
	worthFollowing := margin
	if c.Searched {
		worthFollowing = margin / 2 // so that the search ends at a hold that can be shown to be the same
	}
	for _, p := range named {
		i, reported := e.compare(p.first, p.second), report.compare(p.first, p.second)
		switch {
		case open(i) && reported.Word(margin) == stats.Unknown && !aboutTheMargin(reported):
			d.Open = append(d.Open, p.first, p.second)
		case open(i), i.Reach()-e.bias() > precise && !c.Searched:
			d.Unsure = append(d.Unsure, p.first, p.second)
		}
		if math.Abs(reported.Mean) > max(worthFollowing, reported.Reach()) {
			d.Ahead = append(d.Ahead, p.first, p.second)
		}
	}
	if c.Searched {
		return d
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
	for _, p := range others {
		if p.first != p.second && open(e.compare(p.first, p.second)) {
			d.Rivals = append(d.Rivals, p.first, p.second)
		}
	}
	return d
}

// decides reports whether a cell has a say in the winner. A lone worker never runs
// a delay, so among spinlocks it has none, unless nothing else was asked for. A searched cell lacks most of the rivals.
func decides(a *agenda, q *results.Question, c *results.Cell) bool {
	return !c.Searched && (c.Contended() || len(a.contrasts) == 0 || !slices.ContainsFunc(q.Cells, (*results.Cell).Contended))
}
