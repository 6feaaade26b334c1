package verdict

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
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
	cells       map[bool]int // the number that are of a search, and that are not; each is a kind too
}

func newAgenda(q *results.Question, baseline string) *agenda {
	a := &agenda{named: map[pair]int{}, cells: map[bool]int{}}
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

// evidence is the rounds of one cell at one distance, and the intervals that they give.
type evidence struct {
	*agenda
	data    *results.Cell
	samples map[string][]results.Sample
	bound   stats.Bound
	anchor  string
	control stats.Interval // against its twin
	known   map[pair]stats.Interval
}

func newEvidence(a *agenda, data *results.Cell, b stats.Bound) *evidence {
	e := &evidence{agenda: a, data: data, bound: b, samples: map[string][]results.Sample{}, known: map[pair]stats.Interval{}}
	for _, s := range data.Series {
		e.samples[s.Variant] = s.Samples
	}
	if anchor := anchorOf(data); anchor != nil {
		e.anchor = anchor.Variant
	}
	for _, s := range data.Series {
		if twin, ok := s.Twin(); ok {
			e.control = stats.Pool(estimates(s.Samples, e.samples[twin]), stats.Final, a.cells[data.Searched])
		}
	}
	return e
}

// comparisons returns the number of comparisons that share the risk with p.
func (e *evidence) comparisons(p pair) int {
	pairs := e.named[p]
	if pairs == 0 {
		n := len(e.competitors)
		pairs = max(1, n*(n-1)/2)
	}
	return pairs * e.cells[e.data.Searched]
}

// bias is how far the control is from its twin beyond doubt. The two run the same
// instructions, so any two variants may be that far apart for no reason of their own.
func (e *evidence) bias() float64 { return max(0, e.control.Lo, -e.control.Hi) }

// compare returns a's throughput over b's, as a logarithm. Every claim that probe makes is read from such an interval.
func (e *evidence) compare(a, b string) stats.Interval {
	p := pairOf(a, b)
	i, ok := e.known[p]
	if !ok {
		i = stats.Pool(estimates(e.samples[p.first], e.samples[p.second]), e.bound, e.comparisons(p))
		i.Lo, i.Hi = i.Lo-e.bias(), i.Hi+e.bias()
		e.known[p] = i
	}
	if a != p.first {
		return i.Inverse()
	}
	return i
}

// judged lists the competitors that have enough rounds.
func (e *evidence) judged() []string {
	return slices.DeleteFunc(slices.Clone(e.competitors), func(name string) bool { return !e.compare(name, e.anchor).Known() })
}

// fastest returns the one of the variants with the best estimate.
func (e *evidence) fastest(variants []string) string {
	return slices.MaxFunc(variants, func(a, b string) int { return cmp.Compare(e.compare(a, e.anchor).Mean, e.compare(b, e.anchor).Mean) })
}

// estimates compares two series in each run, by the rounds that have both.
func estimates(a, b []results.Sample) (runs []stats.Estimate) {
	logs := map[int][]float64{}
	for len(a) > 0 && len(b) > 0 {
		switch order := cmp.Or(a[0].Run-b[0].Run, a[0].Round-b[0].Round); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			logs[a[0].Run] = append(logs[a[0].Run], math.Log(b[0].NsPerOp/a[0].NsPerOp))
			a, b = a[1:], b[1:]
		}
	}
	for _, run := range slices.Sorted(maps.Keys(logs)) {
		runs = append(runs, stats.Paired(logs[run]))
	}
	return runs
}
