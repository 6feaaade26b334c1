package stats

import (
	"math"
	"slices"
)

// Pool gives one interval for the estimates of repeated runs. Those with too few values count only if all have.
//
// It is DerSimonian and Laird's random-effects mean, since the true difference itself
// varies from run to run, with the neighbours and the memory that a run got.
func Pool(runs []Estimate, b Bound, comparisons int) Interval {
	if len(runs) == 0 {
		return Unbounded(0, 0)
	}
	longest := slices.MaxFunc(runs, func(a, b Estimate) int { return a.n - b.n })
	runs = slices.DeleteFunc(slices.Clone(runs), func(e Estimate) bool { return e.n < MinValues })
	if len(runs) < 2 {
		return longest.Interval(b, comparisons)
	}
	between := varianceBetween(runs)
	var total float64
	for _, e := range runs {
		total += 1 / (e.variance() + between)
	}
	var mean, withinPart, betweenPart float64
	var n, kept int
	hull := longest.Interval(b, comparisons)
	for _, e := range runs {
		share := 1 / (e.variance() + between) / total
		mean += share * e.Mean
		withinPart += share * share * e.variance()
		betweenPart += share * share * between
		n, kept = n+e.n, kept+e.kept
		own := e.Interval(b, comparisons)
		hull.Lo, hull.Hi = min(hull.Lo, own.Lo), max(hull.Hi, own.Hi)
	}
	// The variance between runs is known only from as many values as there are runs.
	pooled := around(mean, math.Hypot(
		b(kept-len(runs)+1, comparisons)*math.Sqrt(withinPart),
		Final(len(runs), 1)*math.Sqrt(betweenPart)), n)
	// With two or three runs that says next to nothing, though what every run
	// excludes is surely not their mean.
	pooled.Lo, pooled.Hi = max(pooled.Lo, hull.Lo), min(pooled.Hi, hull.Hi)
	return pooled
}

// variance is never zero, so that it can be a weight.
func (e Estimate) variance() float64 { return max(e.stderr*e.stderr, 1e-12) }

func varianceBetween(runs []Estimate) float64 {
	var weights, squares, mean float64
	for _, e := range runs {
		w := 1 / e.variance()
		weights, squares, mean = weights+w, squares+w*w, mean+w*e.Mean
	}
	mean /= weights
	var q float64 // Cochran's
	for _, e := range runs {
		q += (e.Mean - mean) * (e.Mean - mean) / e.variance()
	}
	if excess := q - float64(len(runs)-1); excess > 0 {
		return excess / (weights - squares/weights)
	}
	return 0
}
