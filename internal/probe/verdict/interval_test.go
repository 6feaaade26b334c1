package verdict

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// The planner looks again and again. Its interval must miss the truth no more often for that.
func TestIntervalsKeepTheirRisk(t *testing.T) {
	const rounds = 150
	trials := testkit.Scale(3000)
	rng := rand.New(rand.NewPCG(1, 1))
	var atTheEnd, planner, peeking int
	for range trials {
		var logs []float64
		var plannerMissed, peekingMissed, missed bool
		for range rounds {
			logs = append(logs, 0.1*rng.NormFloat64()*rng.ExpFloat64()) // heavy tails
			slices.Sort(logs)
			m := newTrimmedMean(slices.Clone(logs))
			misses := func(b bound) bool { i := m.interval(b, 1); return i.lo > 0 || i.hi < 0 }
			missed = misses(reportBound)
			plannerMissed, peekingMissed = plannerMissed || misses(plannerBound), peekingMissed || missed
		}
		count := map[bool]int{true: 1}
		atTheEnd, planner, peeking = atTheEnd+count[missed], planner+count[plannerMissed], peeking+count[peekingMissed]
	}
	rate := func(n int) float64 { return float64(n) / float64(trials) }
	if rate(atTheEnd) > 1.5*reportRisk || rate(planner) > 1.5*plannerRisk || rate(peeking) < 2*reportRisk {
		t.Errorf("missed: %.3f at the end, %.3f by the planner, and %.3f by peeking with the report's bound", rate(atTheEnd), rate(planner), rate(peeking))
	}
}
