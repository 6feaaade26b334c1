package verdict

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/aclements/go-moremath/stats"

	"github.com/spinwright/spinwright/internal/probe/results"
)

const (
	// MinRounds is the fewest rounds that support a conclusion. It is also the
	// fewest for which benchstat gives an interval.
	MinRounds = 6

	// Margin is the least difference that matters.
	Margin = 0.05

	// The 5% risk of a wrong claim is split as in the Haybittle–Peto design. The
	// planner looks after every few rounds, and stops only on a bound that holds
	// however often it looks. So the report's ordinary interval keeps nearly all of it.
	reportRisk  = 0.04
	plannerRisk = 0.01

	trim = 0.2 // of the rounds, at each end
)

var margin = math.Log1p(Margin)

// A trimmedMean is Yuen's estimate from the logarithms of one run's ratios, round
// by round. Pairing cancels drift, and trimming lets a round that was disturbed
// neither make a difference nor hide one.
type trimmedMean struct {
	mean, stderr float64
	rounds, kept int
}

func newTrimmedMean(logs []float64) trimmedMean {
	n := len(logs)
	slices.Sort(logs)
	cut := int(trim * float64(n))
	kept := logs[cut : n-cut]
	m := trimmedMean{mean: stats.Mean(kept), rounds: n, kept: len(kept)}
	if n < MinRounds {
		return m
	}
	for i := range cut {
		logs[i], logs[n-1-i] = kept[0], kept[len(kept)-1] // Winsorise
	}
	h := float64(m.kept)
	m.stderr = math.Sqrt(stats.Variance(logs) * float64(n-1) / (h * (h - 1)))
	return m
}

// pairRounds returns, for each run, the logarithms of a's throughput over b's in the rounds that have both.
func pairRounds(a, b []results.Sample) (runs [][]float64) {
	lastRun := -1
	for len(a) > 0 && len(b) > 0 {
		switch order := cmp.Or(a[0].Run-b[0].Run, a[0].Round-b[0].Round); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			if a[0].Run != lastRun {
				runs, lastRun = append(runs, make([]float64, 0, min(len(a), len(b)))), a[0].Run
			}
			runs[len(runs)-1] = append(runs[len(runs)-1], math.Log(b[0].NsPerOp/a[0].NsPerOp))
			a, b = a[1:], b[1:]
		}
	}
	return runs
}

// A bound says how many standard errors an interval reaches, for a mean of so many
// values that is one of so many comparisons.
type bound func(values int, comparisons float64) float64

// reportBound is Student's, with Bonferroni's correction.
func reportBound(values int, comparisons float64) float64 {
	return student(values-1, reportRisk/comparisons)
}

// plannerBound is Lai's confidence sequence for a normal mean of unknown variance,
// which holds at all numbers of rounds at once.
func plannerBound(values int, comparisons float64) float64 {
	// The mixture's precision. A small one lets gross differences stop after ten
	// rounds, and costs a few percent of the width after hundreds.
	const precision = 0.1
	n, risk := float64(values), plannerRisk/comparisons
	root := math.Pow(risk*risk*precision/(n+precision), 1/n)
	room := root*(n+precision) - precision
	if room <= 0 {
		return math.MaxFloat32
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

// An interval is one variant's throughput over another's, as logarithms. Every
// claim that probe makes is read from one.
type interval struct {
	mean, lo, hi float64
	rounds       int
	// penalty is the factor in its width that comes from knowing the variance badly.
	penalty float64
}

// boundless stands for infinity, and still prints: it is a factor of a million.
const boundless = 13.8

func around(mean, reach float64, rounds int) interval {
	reach = min(reach, boundless)
	return interval{mean, mean - reach, mean + reach, rounds, 1}
}

func (m trimmedMean) interval(b bound, comparisons float64) interval {
	if m.rounds < MinRounds {
		return around(m.mean, boundless, m.rounds)
	}
	const plenty = 1000
	reach := b(m.kept, comparisons)
	i := around(m.mean, reach*m.stderr, m.rounds)
	i.penalty = max(1, reach/b(plenty, comparisons))
	return i
}

// estimate compares two series. Runs with too few rounds count only if all have.
func estimate(a, b []results.Sample, within bound, comparisons float64) interval {
	var runs []trimmedMean
	var longest trimmedMean
	for _, logs := range pairRounds(a, b) {
		m := newTrimmedMean(logs)
		if m.rounds >= MinRounds {
			runs = append(runs, m)
		}
		if m.rounds > longest.rounds {
			longest = m
		}
	}
	if len(runs) < 2 {
		return longest.interval(within, comparisons)
	}
	return pool(runs, within, comparisons)
}

// pool is DerSimonian and Laird's random-effects mean. The true ratio itself
// differs from run to run, with the neighbours and the memory that a run got.
func pool(runs []trimmedMean, within bound, comparisons float64) interval {
	between := varianceBetween(runs)
	var total float64
	for _, m := range runs {
		total += 1 / (m.variance() + between)
	}
	var mean, withinPart, betweenPart float64
	var rounds, kept int
	hull := runs[0].interval(within, comparisons)
	for _, m := range runs {
		share := 1 / (m.variance() + between) / total
		mean += share * m.mean
		withinPart += share * share * m.variance()
		betweenPart += share * share * between
		rounds, kept = rounds+m.rounds, kept+m.kept
		own := m.interval(within, comparisons)
		hull.lo, hull.hi = min(hull.lo, own.lo), max(hull.hi, own.hi)
	}
	// The variance between runs is known only from as many values as there are runs.
	pooled := around(mean, math.Hypot(
		within(kept-len(runs)+1, comparisons)*math.Sqrt(withinPart),
		student(len(runs)-1, reportRisk)*math.Sqrt(betweenPart)), rounds)
	// With two or three runs that says next to nothing, though what every run
	// excludes is surely not their mean.
	pooled.lo, pooled.hi = max(pooled.lo, hull.lo), min(pooled.hi, hull.hi)
	return pooled
}

// variance is never zero, so that it can be a weight.
func (m trimmedMean) variance() float64 { return max(m.stderr*m.stderr, 1e-12) }

func varianceBetween(runs []trimmedMean) float64 {
	var weights, squares, mean float64
	for _, m := range runs {
		w := 1 / m.variance()
		weights, squares, mean = weights+w, squares+w*w, mean+w*m.mean
	}
	mean /= weights
	var q float64 // Cochran's
	for _, m := range runs {
		q += (m.mean - mean) * (m.mean - mean) / m.variance()
	}
	if excess := q - float64(len(runs)-1); excess > 0 {
		return excess / (weights - squares/weights)
	}
	return 0
}

func (i interval) inverse() interval { return interval{-i.mean, -i.hi, -i.lo, i.rounds, i.penalty} }

func (i interval) known() bool  { return i.rounds >= MinRounds }
func (i interval) faster() bool { return i.lo > margin }
func (i interval) slower() bool { return i.hi < -margin }
func (i interval) same() bool   { return i.lo >= -margin && i.hi <= margin }

func (i interval) resolved() bool { return i.faster() || i.slower() || i.same() }

// reach is half the interval's width.
func (i interval) reach() float64 { return (i.hi - i.lo) / 2 }

// gain is how much more throughput the first variant has, as a fraction.
func (i interval) gain() float64 { return math.Expm1(i.mean) }

// roundsToResolve estimates how many more rounds would resolve i, if its mean is right.
func (i interval) roundsToResolve() float64 {
	// A mean that lies on the margin would need for ever.
	const nearest = 0.01
	room := max(math.Abs(math.Abs(i.mean)-margin), nearest)
	return float64(i.rounds) * max(1, math.Pow(i.reach()/i.penalty/room, 2)-1)
}
