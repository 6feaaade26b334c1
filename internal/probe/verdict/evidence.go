package verdict

import (
	"cmp"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/results"
)

// A pair is two variants, in alphabetical order.
type pair struct{ first, second string }

func pairOf(a, b string) pair { return pair{min(a, b), max(a, b)} }

// An agenda is what one question asks. Each kind of comparison has the whole risk
// to itself, shared among its pairs in every cell, so a question by name does not
// pay for the many pairs that a winner must be chosen from.
type agenda struct {
	variants    []string // in the order measured, with the references
	competitors []string
	standard    string // the control's twin, which is the default if that was measured
	contrasts   []asks.Contrast
	named       map[pair]int // the number of pairs of its kind
	cells       int
}

func newAgenda(q *results.Question, baseline string) *agenda {
	a := &agenda{named: map[pair]int{}, cells: max(1, len(q.Cells))}
	seen := map[string]bool{}
	for _, c := range q.Cells {
		for _, s := range c.Series {
			twin, control := s.Twin()
			if control {
				a.standard = twin
			}
			if control || seen[s.Variant] {
				continue
			}
			seen[s.Variant] = true
			a.variants = append(a.variants, s.Variant)
			if !slices.Contains(q.References, s.Variant) {
				a.competitors = append(a.competitors, s.Variant)
			}
		}
	}
	a.contrasts = asks.Contrasts(a.competitors)
	a.name(pairsOf(a.contrasts))
	a.name(pairsOf(a.followUps()))
	if seen[baseline] {
		var pairs []pair
		for _, other := range a.variants {
			if other != baseline {
				pairs = append(pairs, pairOf(baseline, other))
			}
		}
		a.name(pairs)
	}
	return a
}

// followUps lists the contrasts that qualify the answers.
func (a *agenda) followUps() (contrasts []asks.Contrast) {
	for _, c := range a.contrasts {
		contrasts = slices.Concat(contrasts, c.Crossed, c.Alternatives)
	}
	return contrasts
}

func pairsOf(contrasts []asks.Contrast) (pairs []pair) {
	for _, c := range contrasts {
		pairs = append(pairs, pairOf(c.A.Variant, c.B.Variant))
	}
	return pairs
}

// name adds a kind of comparison. A pair has one interval, that of its first kind.
func (a *agenda) name(pairs []pair) {
	for _, p := range pairs {
		if a.named[p] == 0 {
			a.named[p] = len(pairs)
		}
	}
}

// comparisons returns the number of comparisons that share the risk with p.
func (a *agenda) comparisons(p pair) float64 {
	pairs := a.named[p]
	if pairs == 0 {
		n := len(a.competitors)
		pairs = max(1, n*(n-1)/2)
	}
	return float64(pairs) * float64(a.cells)
}

// evidence is the rounds of one cell at one distance, and the intervals that they give.
type evidence struct {
	*agenda
	data    *results.Cell
	samples map[string][]results.Sample
	bound   bound
	anchor  string
	control interval // against its twin
	known   map[pair]interval
}

func newEvidence(a *agenda, data *results.Cell, b bound) *evidence {
	e := &evidence{agenda: a, data: data, bound: b, samples: map[string][]results.Sample{}, known: map[pair]interval{}}
	for _, s := range data.Series {
		e.samples[s.Variant] = s.Samples
	}
	if anchor := anchorOf(data); anchor != nil {
		e.anchor = anchor.Variant
	}
	for _, s := range data.Series {
		if twin, ok := s.Twin(); ok {
			e.control = estimate(s.Samples, e.samples[twin], reportBound, float64(a.cells))
		}
	}
	return e
}

// bias is how far the control is from its twin beyond doubt. The two run the same
// instructions, so any two variants may be that far apart for no reason of their own.
func (e *evidence) bias() float64 { return max(0, e.control.lo, -e.control.hi) }

// compare returns a's throughput over b's.
func (e *evidence) compare(a, b string) interval {
	p := pairOf(a, b)
	i, ok := e.known[p]
	if !ok {
		i = estimate(e.samples[p.first], e.samples[p.second], e.bound, e.comparisons(p))
		i.lo, i.hi = i.lo-e.bias(), i.hi+e.bias()
		e.known[p] = i
	}
	if a != p.first {
		return i.inverse()
	}
	return i
}

// judged lists the competitors that have enough rounds.
func (e *evidence) judged() []string {
	return slices.DeleteFunc(slices.Clone(e.competitors), func(name string) bool { return !e.compare(name, e.anchor).known() })
}

// fastest returns the one of the variants with the best estimate.
func (e *evidence) fastest(variants []string) string {
	return slices.MaxFunc(variants, func(a, b string) int { return cmp.Compare(e.compare(a, e.anchor).mean, e.compare(b, e.anchor).mean) })
}
