package compare

import (
	"math"

	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/stats"
)

func summarise(a benchmath.Assumption, values []float64) (s *benchmath.Sample, center *float64, interval *[2]float64) {
	if values == nil {
		return new(benchmath.Sample), nil, nil
	}
	s = benchmath.NewSample(values, &benchmath.DefaultThresholds)
	summary := a.Summary(s, 1-stats.Risk)
	return s, new(summary.Center), finite(summary.Lo, summary.Hi)
}

func finite(low, high float64) *[2]float64 {
	if math.IsInf(low, 0) || math.IsInf(high, 0) {
		return nil
	}
	return &[2]float64{low, high}
}

// relative returns a difference as a fraction of the old median.
func (r *Row) relative(difference float64) float64 {
	if difference == 0 {
		return 0
	}
	return difference / math.Abs(*r.Old)
}

// measure gives a row its figures. The medians and their intervals are benchstat's.
func (r *Row) measure(assumption benchmath.Assumption, oldValues, newValues []float64, estimate estimator) {
	var before, after *benchmath.Sample
	before, r.Old, r.OldInterval = summarise(assumption, oldValues)
	after, r.New, r.NewInterval = summarise(assumption, newValues)
	r.OldSamples, r.NewSamples = len(before.Values), len(after.Values)
	switch {
	case r.Old == nil:
		r.Verdict = Added
		return
	case r.New == nil:
		r.Verdict = Removed
		return
	}
	r.least = [2]float64{before.Values[0], after.Values[0]}
	r.most = [2]float64{before.Values[r.OldSamples-1], after.Values[r.NewSamples-1]}
	ofMedians := r.relative(*r.New - *r.Old)
	exactly := stats.Interval{Mean: ofMedians, Lo: ofMedians, Hi: ofMedians}
	r.change, r.P = exactly, new(0.0)
	if assumption != benchmath.AssumeExact {
		estimate(r, before, after)
	}
	if r.Exact = assumption == benchmath.AssumeExact || r.countsExactly(before.Values, after.Values); r.Exact {
		r.change, r.tooFew, r.Settled = exactly, false, true
	}
	if !math.IsInf(r.change.Mean, 0) {
		r.Delta = new(r.change.Mean)
	}
	r.DeltaInterval = finite(r.change.Lo, r.change.Hi)
}

// countsExactly reports whether sorted samples are of allocations that need no statistics.
func (r *Row) countsExactly(before, after []float64) bool {
	steady := before[0] == before[len(before)-1] && after[0] == after[len(after)-1]
	switch r.Unit {
	case "allocs/op":
		return steady || before[len(before)-1] == 0 && after[0] > 0
	case "B/op":
		// Amortised growth varies from run to run, which one or two samples would not show.
		return steady && (*r.Old == *r.New || min(len(before), len(after)) >= 3)
	}
	return false
}
