package compare

import (
	"maps"
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchfmt"
)

// A Round is one sample of a benchmark on each side, taken one straight after another.
type Round struct {
	Layout            int
	Old, New, Control *Set // any may be nil
}

// A pair is one row of a Round.
type pair struct {
	layout   int
	old, new float64
}

// minLayouts is the fewest from which their spread is estimated.
const minLayouts = 5

// Paired judges rounds that were looked at, to choose what to measure next, up to so many times for each row.
//
// A round's two samples met the same machine, so only their ratio counts. Rounds of one layout share
// its luck, so each layout gives one value, the mean of its ratios, and Student's t is taken over those.
func Paired(rounds []Round, looks int, o Options) *Result {
	before, after := newSet(), newSet()
	againstBase, againstControl := map[Key][]pair{}, map[Key][]pair{}
	for _, round := range rounds {
		before.merge(round.Old)
		after.merge(round.New)
		addPairs(againstBase, round.Layout, round.Old, round.New)
		addPairs(againstControl, round.Layout, round.Control, round.New)
	}
	res := &Result{Schema: 1, paired: true, strict: o.Strict}
	res.Rows = makeRows(before, after, o, func(r *Row, _, _ *benchSample) {
		r.estimateFrom(againstBase[r.Key()], alpha/float64(looks))
	})
	res.judge(looks)
	for _, r := range res.Rows {
		if pairs := againstControl[r.Key()]; r.Verdict == Regressed && !r.exact && !r.derived && len(pairs) > 0 {
			r.checkControl(pairs)
		}
	}
	for rate, time := range timesOfRates(res.Rows) {
		rate.Verdict, rate.Note = time.Verdict, time.Note
	}
	return res
}

func newSet() *Set { return &Set{values: map[Key]*[]float64{}, units: benchfmt.UnitMetadataMap{}} }

func (s *Set) merge(more *Set) {
	if more == nil {
		return
	}
	maps.Copy(s.units, more.units)
	for _, key := range more.keys {
		s.add(key, *more.values[key]...)
	}
}

func addPairs(pairs map[Key][]pair, layout int, before, after *Set) {
	if before == nil || after == nil {
		return
	}
	for _, key := range after.keys {
		if old := before.values[key]; old != nil {
			pairs[key] = append(pairs[key], pair{layout, median(*old), median(*after.values[key])})
		}
	}
}

func median(values []float64) float64 { return stats.Sample{Xs: values}.Quantile(0.5) }

// byLayout returns each layout's change, on a scale where noise is symmetric, and the way back to a fraction.
func (r *Row) byLayout(pairs []pair) (changes []float64, toFraction func(float64) float64) {
	change := func(p pair) float64 { return math.Log(p.new) - math.Log(p.old) }
	toFraction = math.Expm1
	if slices.ContainsFunc(pairs, func(p pair) bool { return p.old <= 0 || p.new <= 0 }) {
		change, toFraction = func(p pair) float64 { return p.new - p.old }, r.relative
	}
	layouts := map[int][]float64{}
	for _, p := range pairs {
		layouts[p.layout] = append(layouts[p.layout], change(p))
	}
	var groups [][]float64
	for _, layout := range slices.Sorted(maps.Keys(layouts)) {
		groups = append(groups, layouts[layout])
	}
	return clippedMeans(groups), toFraction
}

// clippedMeans returns each group's mean, after pulling in the values that are far from its median.
// That ignores a disturbed round as a median would, and wastes less of the others. Nothing
// is pulled towards another group, which would hide that layouts differ.
func clippedMeans(groups [][]float64) (means []float64) {
	var distances []float64
	for _, group := range groups {
		middle := median(group)
		for _, v := range group {
			distances = append(distances, math.Abs(v-middle))
		}
	}
	const far = 4 // times the median distance, which for normal noise is 2 to 2.7 standard deviations
	reach := far * median(distances)
	for _, group := range groups {
		middle, sum := median(group), 0.0
		for _, v := range group {
			sum += min(max(v, middle-reach), middle+reach)
		}
		means = append(means, sum/float64(len(group)))
	}
	return means
}

func (r *Row) estimateFrom(pairs []pair, level float64) {
	changes, toFraction := r.byLayout(pairs)
	r.Layouts, r.P, r.low, r.high = len(changes), new(1.0), math.Inf(-1), math.Inf(+1)
	if len(changes) > 0 {
		r.change = toFraction(stats.Mean(changes))
	}
	if r.tooFew = len(changes) < minLayouts; r.tooFew {
		return
	}
	mean, standardError := stats.Mean(changes), stats.StdDev(changes)/math.Sqrt(float64(len(changes)))
	t := stats.TDist{V: float64(len(changes) - 1)}
	if mean != 0 {
		const certain = 1e6 // an infinite t has no CDF
		r.P = new(2 * t.CDF(-min(certain, math.Abs(mean)/standardError)))
	}
	margin := stats.InvCDF(t)(1-level/2) * standardError
	r.low, r.high = toFraction(mean-margin), toFraction(mean+margin)
}

// checkControl lets a regression stand only if it is one from the control too.
func (r *Row) checkControl(pairs []pair) {
	changes, toFraction := r.byLayout(pairs)
	if !r.exceeds(-float64(r.better) * toFraction(stats.Mean(changes))) {
		r.Verdict, r.Note = Unknown, "the control moved too"
	}
}
