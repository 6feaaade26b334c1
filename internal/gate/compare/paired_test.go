package compare_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func oneSample(ns float64) *benchin.Sample { return synthetic.Timed("A", 1, ns) }

func paired(rounds []compare.Round) *compare.Result {
	return compare.Paired([]compare.Record{{Rounds: rounds}}, compare.Options{})
}

// A world makes up rounds. Each spread is a standard deviation, as a fraction.
type world struct {
	slowdown                    float64
	drift, layoutLuck, ownNoise float64 // of a round, of a binary, and of a sample
	layouts, roundsOfEach       int
}

func (w world) judge(rng *rand.Rand) *compare.Result {
	vary := func(spread float64) float64 { return math.Exp(spread * rng.NormFloat64()) }
	var rounds []compare.Round
	for layout := range w.layouts {
		before, after := vary(w.layoutLuck), vary(w.layoutLuck)*(1+w.slowdown)
		for range w.roundsOfEach {
			machine := 100 * vary(w.drift)
			rounds = append(rounds, compare.Round{Layout: layout, Old: oneSample(machine * before * vary(w.ownNoise)), New: oneSample(machine * after * vary(w.ownNoise))})
		}
	}
	return paired(rounds)
}

func TestPairedVerdicts(t *testing.T) {
	const trials = 200
	for name, c := range map[string]struct {
		world
		verdict     compare.Verdict
		least, most int
	}{
		"pairing cancels drift":         {world{0.15, 0.5, 0.01, 0.02, 8, 1}, compare.Regressed, 195, trials},
		"no change is the same":         {world{0, 0.5, 0.01, 0.02, 12, 2}, compare.Same, 195, trials},
		"many rounds of lucky layouts":  {world{0, 0, 0.15, 0.001, 8, 20}, compare.Regressed, 0, 4},
		"noise is not the same":         {world{0.15, 0, 0, 0.3, 8, 1}, compare.Same, 0, 0},
		"a few layouts settle nothing":  {world{1, 0, 0, 0, stats.MinValues - 1, 20}, compare.Unknown, trials, trials},
		"a steady change needs no luck": {world{-0.2, 0, 0, 0, 8, 1}, compare.Improved, trials, trials},
	} {
		rng, n := rand.New(rand.NewPCG(1, 2)), 0
		for range trials {
			r := c.judge(rng).Rows[0]
			if r.Verdict == c.verdict {
				n++
			}
			if r.Verdict == compare.Same && max(-r.DeltaInterval[0], r.DeltaInterval[1]) > r.Threshold {
				t.Errorf("%s: the same, with an interval of %v", name, *r.DeltaInterval)
			}
		}
		if n < c.least || n > c.most {
			t.Errorf("%s: %s in %d of %d", name, c.verdict, n, trials)
		}
	}
}

func roundsOf(times ...float64) []compare.Round { return synthetic.Record("A", times...).Rounds }

func TestLikelyRegressionIsInconclusive(t *testing.T) {
	res := paired(roundsOf(102, 140, 105, 130, 98, 125, 110, 120))
	if res.Outcome != compare.Inconclusive || !res.Rows[0].Suspect {
		t.Errorf("%s: %s", res.Outcome, render.Why(res))
	}
	testkit.Has(t, render.Why(res), "may have regressed: A sec/op (+14.9%")
}

func TestControlMustAgree(t *testing.T) {
	for control, want := range map[float64]compare.Verdict{100: compare.Regressed, 118: compare.Unknown} {
		rounds := roundsOf(120, 121, 120, 121, 120, 121)
		rounds[0].Control = oneSample(control)
		if r := paired(rounds).Rows[0]; r.Verdict != want {
			t.Errorf("with a control at %v: %s", control, r.Verdict)
		}
	}
}

func TestDisturbedRoundIsIgnored(t *testing.T) {
	rounds := slices.Concat(roundsOf(100, 100, 100, 100, 100, 100), roundsOf(101, 101, 101, 101, 101, 101), roundsOf(99, 99, 99, 99, 99, 900))
	if r := paired(rounds).Rows[0]; r.Verdict != compare.Same {
		t.Errorf("%s, %v", r.Verdict, r.DeltaInterval)
	}
}

func TestOnlyTheStoppingRuleSettlesARow(t *testing.T) {
	for spread, want := range map[float64]bool{1: true, 8: false} {
		r := paired(roundsOf(120-spread, 120+spread, 120-spread, 120+spread, 120-spread, 120+spread, 120, 120)).Rows[0]
		if r.Verdict != compare.Regressed || r.Settled != want {
			t.Errorf("a spread of %v: %+v", spread, r)
		}
	}
}
