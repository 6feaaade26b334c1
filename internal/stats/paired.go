package stats

import (
	"math"
	"slices"
	"sync"

	"github.com/aclements/go-moremath/stats"
)

// trim is the share of the values that is set aside at each end.
const trim = 0.2

// An Estimate is Yuen's trimmed mean. Trimming lets a pair that was disturbed neither make a difference nor hide one.
type Estimate struct {
	Mean   float64
	n      int
	kept   int
	stderr float64
}

// Paired estimates a difference from that within each of some independent pairs, which is usually
// the logarithm of a ratio. The two samples of a pair met the same machine, so drift cancels.
func Paired(differences []float64) Estimate {
	values, n := slices.Sorted(slices.Values(differences)), len(differences)
	if n == 0 {
		return Estimate{}
	}
	cut := int(trim * float64(n))
	kept := values[cut : n-cut]
	e := Estimate{Mean: stats.Mean(kept), n: n, kept: len(kept)}
	if n < MinValues {
		return e
	}
	for i := range cut {
		values[i], values[n-1-i] = kept[0], kept[len(kept)-1] // Winsorise
	}
	h := float64(e.kept)
	e.stderr = math.Sqrt(stats.Variance(values) * float64(n-1) / (h * (h - 1)))
	return e
}

// Grouped is Paired for pairs that share some luck with the others of their group, as those of
// one layout of a program do. Each group gives one value, so more pairs in it add no false certainty.
func Grouped(groups [][]float64) Estimate {
	means := make([]float64, len(groups))
	for i, group := range groups {
		if means[i] = Paired(group).Mean; trim*float64(len(group)) < 1 {
			means[i] = Median(group) // too few to trim
		}
	}
	return Paired(means)
}

// Interval returns one of so many intervals that are to hold together.
func (e Estimate) Interval(b Bound, comparisons int) Interval {
	if e.n < MinValues {
		return Unbounded(e.Mean, e.n)
	}
	return around(e.Mean, b(e.kept, comparisons)*e.stderr, e.n)
}

func around(mean, reach float64, n int) Interval {
	if math.IsNaN(reach) { // no bound yet, times no spread
		return Unbounded(mean, n)
	}
	return Interval{mean, mean - reach, mean + reach, n}
}

// P returns the two-sided p-value of no difference.
func (e Estimate) P() float64 {
	const certain = 1e6 // an infinite t has no CDF
	if e.n < MinValues || e.Mean == 0 {
		return 1
	}
	return 2 * stats.TDist{V: float64(e.kept - 1)}.CDF(-min(certain, math.Abs(e.Mean)/e.stderr))
}

// Risk is split as in the Haybittle–Peto design. Whoever measures looks at the data again and
// again, and stops early only by a bound that holds however often one looks. So the
// report's ordinary interval keeps nearly all of it.
const finalRisk, sequentialRisk = 0.04, 0.01

// A Bound says how many standard errors an interval reaches, for a mean of so many
// values that is one of so many comparisons. Both have Bonferroni's correction for those.
type Bound func(values, comparisons int) float64

// Final is Student's bound, for the interval that is reported.
func Final(values, comparisons int) float64 { return student(values-1, finalRisk/float64(comparisons)) }

// Sequential is Lai's confidence sequence for a normal mean of unknown variance, which holds at all numbers of
// values at once. It is the stopping rule: a comparison needs no more values once this interval has a word.
func Sequential(values, comparisons int) float64 {
	// The mixture's precision. A small one lets gross differences stop after ten
	// values, and costs a few percent of the width after hundreds.
	const precision = 0.1
	n, risk := float64(values), sequentialRisk/float64(comparisons)
	root := math.Pow(risk*risk*precision/(n+precision), 1/n)
	room := root*(n+precision) - precision
	if room <= 0 {
		return math.Inf(+1)
	}
	return math.Sqrt((n - 1) * (n + precision) * (1 - root) / room)
}

var quantiles sync.Map // each takes a search

// student returns the two-sided quantile of the t distribution.
func student(df int, risk float64) float64 {
	key := [2]float64{float64(df), risk}
	if known, ok := quantiles.Load(key); ok {
		return known.(float64)
	}
	t := stats.InvCDF(stats.TDist{V: float64(df)})(1 - risk/2)
	quantiles.Store(key, t)
	return t
}

// MoreNeeded estimates how many more values would give a final interval a word, if its mean is right.
func (i Interval) MoreNeeded(margin float64, comparisons int) float64 {
	const (
		nearest = 0.01 // a mean that lies on the margin would need for ever
		plenty  = 1000 // values, with which the spread is known
	)
	kept := i.N - 2*int(trim*float64(i.N))
	reach := i.Reach() / max(1, Final(kept, comparisons)/Final(plenty, comparisons))
	room := max(math.Abs(math.Abs(i.Mean)-margin), nearest)
	return float64(i.N) * max(1, reach*reach/(room*room)-1)
}
