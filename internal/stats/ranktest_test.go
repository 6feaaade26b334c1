package stats

import (
	"math"
	"math/rand/v2"
	"testing"

	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestPValuesEqualBenchmaths(t *testing.T) {
	rng, ranks := rand.New(rand.NewPCG(3, 3)), new(RankTest)
	for i := range testkit.Scale(1500) {
		distinct, most := []int{2, 3, 8, 60, 1 << 30}[i%5], []int{4, 12, 12, 27, 55}[rng.IntN(5)]
		sample := func(shift int) *benchmath.Sample {
			values := make([]float64, 1+rng.IntN(most))
			for i := range values {
				values[i] = float64(shift + rng.IntN(distinct))
			}
			return benchmath.NewSample(values, &benchmath.DefaultThresholds)
		}
		a, b := sample(rng.IntN(distinct)/2), sample(distinct/4)
		if got, want := ranks.P(a, b), benchmath.AssumeNothing.Compare(a, b).P; math.Abs(got-want) > 1e-9*want+1e-15 {
			t.Fatalf("%v against %v: p = %v, want %v", a.Values, b.Values, got, want)
		}
	}
}

func TestShiftHoldsWhatTheRankTestDoesNotReject(t *testing.T) {
	rng, ranks := rand.New(rand.NewPCG(3, 3)), new(RankTest)
	for range testkit.Scale(300) {
		n := 4 + rng.IntN(20)
		x := benchmath.NewSample(noises["normal"].draw(rng, n, 0), &benchmath.DefaultThresholds)
		y := benchmath.NewSample(noises["normal"].draw(rng, n, 0.05), &benchmath.DefaultThresholds)
		if lo, hi := ranks.Shift(x.Values, y.Values); (lo > 0 || hi < 0) != (ranks.P(x, y) <= Risk) {
			t.Errorf("%d samples: p=%v, and the interval is %v to %v", n, ranks.P(x, y), lo, hi)
		}
	}
}
