package stats

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A noise is the error in the logarithm of one sample.
type noise func(*rand.Rand) float64

var noises = map[string]noise{
	"normal":      func(r *rand.Rand) float64 { return 0.1 * r.NormFloat64() },
	"heavy tails": func(r *rand.Rand) float64 { return 0.1 * r.NormFloat64() * r.ExpFloat64() },
	"disturbed": func(r *rand.Rand) float64 { // one in ten takes up to four times as long
		if r.IntN(10) == 0 {
			return math.Log(1 + 3*r.Float64())
		}
		return 0.03 * r.NormFloat64()
	},
	"two speeds": func(r *rand.Rand) float64 { return 0.5*float64(r.IntN(2)) + 0.03*r.NormFloat64() },
}

func (e noise) draw(rng *rand.Rand, n int, around float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = around + e(rng)
	}
	return values
}

// paired is the noise in the difference of two samples.
func (e noise) paired(rng *rand.Rand) float64 { return e(rng) - e(rng) }

const truth = 0.2

func misses(i Interval) bool { return i.Lo > truth || i.Hi < truth }

// checkRate fails unless something happens in so many of the trials, within three standard errors.
func checkRate(t *testing.T, what string, least, most float64, happens func(*rand.Rand) bool) {
	t.Helper()
	rng, trials, count := rand.New(rand.NewPCG(1, 1)), testkit.Scale(3000), 0
	for range trials {
		if happens(rng) {
			count++
		}
	}
	rate, doubt := float64(count)/float64(trials), func(p float64) float64 { return 3 * math.Sqrt(p*(1-p)/float64(trials)) }
	if t.Logf("%s: %.1f%%", what, 100*rate); rate < least-doubt(least) || rate > most+doubt(most) {
		t.Errorf("%s: want %v to %v", what, least, most)
	}
}

// riskUnder gives the one known limit of Yuen's standard error. Where a gap in the values lies just
// beside the point of trimming, as it does with two speeds, the error is underestimated now and then.
func riskUnder(name string, claimed float64) float64 {
	if name == "two speeds" {
		return 2 * claimed
	}
	return claimed
}

// An interval that never missed would be too wide, so there is a lower bound too.
func TestFinalIntervalsCover(t *testing.T) {
	for name, e := range noises {
		for _, n := range []int{MinValues, 8, 12, 32, 200} {
			checkRate(t, fmt.Sprint(name, ", ", n, " pairs"), 0.005, riskUnder(name, Risk), func(rng *rand.Rand) bool {
				return misses(Paired(noise(e.paired).draw(rng, n, truth)).Interval(Final, 1))
			})
		}
	}
}

func TestIntervalsHoldTogether(t *testing.T) {
	const comparisons = 20
	checkRate(t, "any of 20", 0.01, Risk, func(rng *rand.Rand) (missed bool) {
		for range comparisons {
			missed = misses(Paired(noises["normal"].draw(rng, 30, truth)).Interval(Final, comparisons)) || missed
		}
		return missed
	})
	checkRate(t, "any of 20 p-values", 0.01, Risk, func(rng *rand.Rand) bool {
		var ps []float64
		for range comparisons {
			ps = append(ps, Paired(noises["normal"].draw(rng, 30, 0)).P())
		}
		return slices.Min(ps) <= Holm(ps)
	})
}

func TestOnlyTheSequentialBoundSurvivesLookingAgain(t *testing.T) {
	everMisses := func(e noise, b Bound) func(*rand.Rand) bool {
		return func(rng *rand.Rand) bool {
			values := noise(e.paired).draw(rng, 150, truth)
			for n := MinValues; n <= len(values); n += 1 + n/10 {
				if misses(Paired(values[:n]).Interval(b, 1)) {
					return true
				}
			}
			return false
		}
	}
	for name, e := range noises {
		checkRate(t, name, 0, sequentialRisk, everMisses(e, Sequential))
	}
	checkRate(t, "the final bound", 2*Risk, 1, everMisses(noises["normal"], Final))
}

// The whole procedure: stop by one bound, and report the other. A truth on the margin is the hardest.
func TestStoppingEarlyKeepsTheRisk(t *testing.T) {
	for name, e := range noises {
		checkRate(t, name, 0, riskUnder(name, Risk), func(rng *rand.Rand) bool {
			values, n := noise(e.paired).draw(rng, 150, truth), MinValues
			for n < len(values) && Paired(values[:n]).Interval(Sequential, 1).Word(truth) == Unknown {
				n = min(n+1+n/10, len(values))
			}
			return Paired(values[:n]).Interval(Final, 1).Word(truth) != Unknown
		})
	}
}

func TestGroupsShareTheirLuck(t *testing.T) {
	draw := func(rng *rand.Rand, groups, each int) (all [][]float64) {
		for range groups {
			all = append(all, noise(noises["disturbed"].paired).draw(rng, each, truth+0.05*rng.NormFloat64()))
		}
		return all
	}
	for _, shape := range [][2]int{{8, 1}, {12, 2}, {16, 3}, {32, 12}} {
		checkRate(t, fmt.Sprint(shape), 0.005, Risk, func(rng *rand.Rand) bool { return misses(Grouped(draw(rng, shape[0], shape[1])).Interval(Final, 1)) })
	}
	checkRate(t, "taken as independent", 3*Risk, 1, func(rng *rand.Rand) bool {
		return misses(Paired(slices.Concat(draw(rng, 8, 12)...)).Interval(Final, 1))
	})
}

func TestPooledIntervalsCover(t *testing.T) {
	for _, c := range []struct {
		runs    int
		between float64
	}{{2, 0}, {3, 0}, {10, 0}, {8, 0.05}, {20, 0.05}} {
		checkRate(t, fmt.Sprintf("%+v", c), 0.005, Risk, func(rng *rand.Rand) bool {
			var runs []Estimate
			for range c.runs {
				runs = append(runs, Paired(noises["normal"].draw(rng, 40, truth+c.between*rng.NormFloat64())))
			}
			return misses(Pool(runs, Final, 1))
		})
	}
}

func TestShiftsCover(t *testing.T) {
	var ranks RankTest
	for name, e := range noises {
		for _, n := range []int{MinValues, 10, 40} {
			checkRate(t, fmt.Sprint(name, ", ", n, " a side"), 0.02, Risk, func(rng *rand.Rand) bool {
				lo, hi := ranks.Shift(slices.Sorted(slices.Values(e.draw(rng, n, 0))), slices.Sorted(slices.Values(e.draw(rng, n, truth))))
				return misses(Interval{Lo: lo, Hi: hi})
			})
		}
	}
}

func TestWords(t *testing.T) {
	inverse := map[Word]Word{Faster: Slower, Slower: Faster, Same: Same, Unknown: Unknown}
	for ends, want := range map[[2]float64]Word{
		{0.08, 0.2}: Faster, {math.Inf(+1), math.Inf(+1)}: Faster, {-0.03, 0.04}: Same, {1.05 - 1, 1.05 - 1}: Same,
		{0.02, 0.14}: Unknown, {-0.08, 0.02}: Unknown, {math.Inf(-1), math.Inf(+1)}: Unknown,
	} {
		if i := (Interval{Lo: ends[0], Hi: ends[1]}); i.Word(Margin) != want || i.Inverse().Word(Margin) != inverse[want] {
			t.Errorf("%v is %s, and its inverse %s", ends, i.Word(Margin), i.Inverse().Word(Margin))
		}
	}
	for _, b := range []Bound{Final, Sequential} {
		if word := Paired([]float64{1, 1, 1, 1, 1}).Interval(b, 1).Word(Margin); word != Unknown {
			t.Errorf("five values are %s", word)
		}
	}
}
