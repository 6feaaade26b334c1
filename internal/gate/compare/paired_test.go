package compare

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

func oneSample(ns float64) *Set {
	s := newSet()
	s.add(Key{"p", "A", "sec/op"}, ns*1e-9)
	return s
}

// A world makes up rounds. Each spread is a standard deviation, as a fraction.
type world struct {
	slowdown                    float64
	drift, layoutLuck, ownNoise float64 // of a round, of a binary, and of a sample
	layouts, roundsOfEach       int
}

func (w world) judge(rng *rand.Rand) *Result {
	vary := func(spread float64) float64 { return math.Exp(spread * rng.NormFloat64()) }
	var rounds []Round
	for layout := range w.layouts {
		before, after := vary(w.layoutLuck), vary(w.layoutLuck)*(1+w.slowdown)
		for range w.roundsOfEach {
			machine := 100 * vary(w.drift)
			rounds = append(rounds, Round{Layout: layout, Old: oneSample(machine * before * vary(w.ownNoise)), New: oneSample(machine * after * vary(w.ownNoise))})
		}
	}
	res := Paired(rounds, 6, Options{})
	res.Conclude()
	return res
}

func TestPairedVerdicts(t *testing.T) {
	const trials = 200
	for name, c := range map[string]struct {
		world
		verdict     string
		least, most int
	}{
		"pairing cancels drift":         {world{0.15, 0.5, 0.01, 0.02, 8, 1}, Regressed, 195, trials},
		"no change is the same":         {world{0, 0.5, 0.01, 0.02, 12, 2}, Same, 195, trials},
		"many rounds of lucky layouts":  {world{0, 0, 0.15, 0.001, 8, 20}, Regressed, 0, 4},
		"noise is not the same":         {world{0.15, 0, 0, 0.3, 8, 1}, Same, 0, 0},
		"a few layouts settle nothing":  {world{1, 0, 0, 0, minLayouts - 1, 20}, Unknown, trials, trials},
		"a steady change needs no luck": {world{-0.2, 0, 0, 0, 8, 1}, Improved, trials, trials},
	} {
		rng, n := rand.New(rand.NewPCG(1, 2)), 0
		for range trials {
			r := c.judge(rng).Rows[0]
			if r.Verdict == c.verdict {
				n++
			}
			if r.Verdict == Same && r.DeltaInterval[1] > r.Threshold {
				t.Errorf("%s: the same, with an interval of %v", name, *r.DeltaInterval)
			}
		}
		if n < c.least || n > c.most {
			t.Errorf("%s: %s in %d of %d", name, c.verdict, n, trials)
		}
	}
}

// roundsOf makes a round on a layout of its own for each new time. The old one is 100.
func roundsOf(times ...float64) (rounds []Round) {
	for layout, ns := range times {
		rounds = append(rounds, Round{Layout: layout, Old: oneSample(100), New: oneSample(ns)})
	}
	return rounds
}

func TestLikelyRegressionIsInconclusive(t *testing.T) {
	res := Paired(roundsOf(100, 140, 105, 130, 98, 125, 110, 120), 6, Options{})
	if res.Conclude(); res.Outcome != Inconclusive || !res.Rows[0].Suspect() {
		t.Errorf("%s: %s", res.Outcome, res.Reason)
	}
	testkit.Has(t, res.Reason, "may have regressed: A sec/op (+15.")
}

func TestControlMustAgree(t *testing.T) {
	for control, want := range map[float64]string{100: Regressed, 118: Unknown} {
		rounds := roundsOf(120, 121, 120, 121, 120, 121)
		rounds[0].Control = oneSample(control)
		if r := Paired(rounds, 6, Options{}).Rows[0]; r.Verdict != want {
			t.Errorf("with a control at %v: %s", control, r.Verdict)
		}
	}
}

func TestDisturbedRoundIsClipped(t *testing.T) {
	rounds := slices.Concat(roundsOf(100, 100, 100, 100, 100, 100), roundsOf(101, 101, 101, 101, 101, 101), roundsOf(99, 99, 99, 99, 99, 900))
	if r := Paired(rounds, 6, Options{}).Rows[0]; r.Verdict != Same {
		t.Errorf("%s, %v", r.Verdict, r.DeltaInterval)
	}
}

// The interval of a shift holds just those that the rank test does not reject.
func TestShiftIntervalAgreesWithTheRankTest(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range testkit.Scale(300) {
		var texts [2]strings.Builder
		n := 4 + rng.IntN(20)
		for side := range texts {
			for range n {
				fmt.Fprintf(&texts[side], "BenchmarkA 1 %v ns/op\n", 100+10*rng.NormFloat64()+float64(5*side))
			}
		}
		r := compareTexts(t, texts[0].String(), texts[1].String(), Options{}).Rows[0]
		if excludesZero := r.DeltaInterval[0] > 0 || r.DeltaInterval[1] < 0; excludesZero != (*r.P <= alpha) {
			t.Errorf("%d samples: p=%v, and the interval is %v", n, *r.P, *r.DeltaInterval)
		}
	}
}
