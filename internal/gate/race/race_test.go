package race

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A subject is a made-up benchmark. Its zero value takes 100 ns on each side, with no noise.
type subject struct {
	slowdown, noise   float64       // as fractions
	setUp, untimed    time.Duration // of a process, and of an iteration
	fixed             time.Duration // in the timed part of each call
	fails             [both]error
	failsWhen         func(r Request, before int) bool // given the number of requests so far
	changed, parallel bool
	hangs             bool // on the new side
}

// A fakeRig takes no time but that of a bubble.
type fakeRig struct {
	subjects []subject // named by their indices
	random   *rand.Rand
	requests []Request
}

func (rig *fakeRig) Take(ctx context.Context, r Request) (*benchin.Sample, error) {
	rig.requests = append(rig.requests, r)
	index, _ := strconv.Atoi(r.Name)
	iterations, _ := strconv.Atoi(strings.TrimSuffix(r.Benchtime, "x"))
	s := rig.subjects[index]
	if length, err := time.ParseDuration(r.Benchtime); err == nil {
		iterations = int(length / 100)
	}
	ns := 100 * (1 + float64(r.Side)*s.slowdown) * math.Exp(s.noise*rig.random.NormFloat64())
	ns += float64(s.fixed) / float64(iterations) * math.Exp(s.noise*rig.random.NormFloat64())
	took := launching + s.setUp + time.Duration(float64(iterations)*(ns+float64(s.untimed)))
	if s.failsWhen != nil && s.failsWhen(r, len(rig.requests)) {
		return nil, errors.New("boom")
	}
	if s.hangs && r.Side == now {
		took = time.Hour
	}
	select {
	case <-time.After(took):
		return synthetic.Timed(r.Name, iterations, ns), s.fails[r.Side]
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (rig *fakeRig) Layouts(_ context.Context, _ string, want int, _ time.Duration) (int, error) {
	most := want
	for _, r := range rig.requests {
		most = max(most, r.Layout+1)
	}
	return most, nil
}

const launching = 3 * time.Millisecond

// A heat is one race, and what it showed.
type heat struct {
	*compare.Result
	benchmarks []*Benchmark
	requests   []Request
	took       time.Duration
	err        error
}

func runFake(t *testing.T, o Options, subjects ...subject) (h heat) {
	synctest.Test(t, func(t *testing.T) {
		rig := &fakeRig{subjects: subjects, random: rand.New(rand.NewPCG(uint64(o.Seed), 1))}
		for i, s := range subjects {
			seen := Sighting{Fate: Ran, Results: []string{strconv.Itoa(i)}, Wall: launching + s.setUp + s.untimed + s.fixed, Seconds: 1e-6 + s.fixed.Seconds()}
			h.benchmarks = append(h.benchmarks, newBenchmark("p", prefix+strconv.Itoa(i), [both]Sighting{seen, seen}))
			h.benchmarks[i].RunsChange, h.benchmarks[i].isParallel = s.changed, s.parallel
		}
		began := time.Now()
		o.Time, o.Progress = cmp.Or(o.Time, time.Minute), func(string, time.Duration) {}
		h.benchmarks, h.err = Run(t.Context(), rig, h.benchmarks, o)
		h.Result, h.requests, h.took = Judge(h.benchmarks, o.Compare), rig.requests, time.Since(began)
		if h.took > o.Time+o.Time/20 {
			t.Errorf("it took %v of %v", h.took, o.Time)
		}
	})
	return h
}

func TestTimeGoesToWhatIsOpen(t *testing.T) {
	h := runFake(t, Options{}, subject{noise: 0.002}, subject{slowdown: 0.12, noise: 0.15}, subject{slowdown: -0.5, noise: 0.01})
	if rounds := func(i int) int { return len(h.benchmarks[i].Rounds) }; rounds(0) > Stages[1].Rounds || rounds(2) != Stages[0].Rounds || rounds(1) < Stages[3].Rounds {
		t.Errorf("they had %d, %d and %d rounds", rounds(0), rounds(1), rounds(2))
	}
	if got := fmt.Sprint(h.Rows[0].Verdict, " ", h.Rows[1].Verdict, " ", h.Rows[2].Verdict); got != "same regressed improved" {
		t.Error(got)
	}
}

func TestARowThatIsOnlyNoisyGetsTimeUntilItIsDecided(t *testing.T) {
	h := runFake(t, Options{}, subject{slowdown: -0.01, noise: 0.12})
	if rounds := len(h.benchmarks[0].Rounds); h.Rows[0].Verdict != compare.Same || rounds <= Stages[1].Rounds {
		t.Errorf("%s after %d rounds", h.Rows[0].Verdict, rounds)
	}
}

func TestAnUnchangedCountDoesNotCloseAVagueTime(t *testing.T) {
	for spread, want := range map[float64]urgency{8: counted, 30: open} {
		record := synthetic.Record("B", slices.Repeat([]float64{100 + spread, 100 * 100 / (100 + spread)}, 6)...)
		record.Counts = compare.Counts{Old: []float64{100}, New: []float64{100}}
		if r := compare.Paired([]compare.Record{record}, compare.Options{}).Rows[0]; r.Verdict != compare.Same || ofRegression(r, 12) != want {
			t.Errorf("%v%% of noise: %s, with an urgency of %d", spread, r.Verdict, ofRegression(r, 12))
		}
	}
}

func TestWholeRacesKeepTheirRisk(t *testing.T) {
	trials := testkit.Scale(60)
	var caught, alarms int
	for seed := range trials {
		subjects := slices.Repeat([]subject{{noise: 0.08}}, 8)
		if subjects[3].slowdown = 0.05; runFake(t, Options{Seed: seed}, subjects...).Outcome == compare.Fail {
			alarms++ // at the threshold, which is the hardest
		}
		if subjects[3].slowdown = 0.12; runFake(t, Options{Seed: seed}, subjects...).Outcome == compare.Fail {
			caught++
		}
	}
	if t.Logf("of %d: %d alarms, %d caught", trials, alarms, caught); alarms > 1+trials/20 || caught < trials-trials/20 {
		t.Fail()
	}
}

func TestRoundsArePairs(t *testing.T) {
	h := runFake(t, Options{}, subject{slowdown: 1})
	var newFirst int
	for i, r := range h.benchmarks[0].Rounds {
		if r.Old.Iterations() != r.New.Iterations() || i < Stages[0].Layouts && r.Layout != i {
			t.Errorf("round %d, on layout %d, has %d and %d iterations", i, r.Layout, r.Old.Iterations(), r.New.Iterations())
		}
	}
	for i, r := range h.requests[1:] {
		if before := h.requests[i]; before.Side == now && r.Side == old && r.Layout == before.Layout {
			newFirst++
		}
	}
	if rounds := len(h.benchmarks[0].Rounds); newFirst < rounds/5 || newFirst > rounds*4/5 {
		t.Errorf("the new side went first in %d of %d rounds", newFirst, rounds)
	}
	onThird := 0
	for _, r := range runFake(t, Options{Stages: []Stage{{2, 3}}, Benchtime: "1x"}, subject{}).requests {
		if r.Side == old && r.Layout == 2 {
			onThird++
		}
	}
	if onThird != 1 {
		t.Error("the control of the second round did not have the third layout")
	}
}

func TestTroubleCostsTheOthersNothing(t *testing.T) {
	broken := errors.New("boom")
	h := runFake(t, Options{},
		subject{}, subject{fails: [both]error{now: broken}}, subject{fails: [both]error{broken, broken}}, subject{hangs: true},
		subject{fails: [both]error{now: benchin.ErrNoResults}}, subject{setUp: 5 * time.Second}, subject{untimed: 5 * time.Millisecond})
	var got []string
	for _, r := range h.Rows {
		got = append(got, cmp.Or(string(r.Problem), string(r.Verdict)))
	}
	if want := "same broken broken-on-base broken unstable-name too-slow same"; strings.Join(got, " ") != want || h.Outcome != compare.Broken || len(h.Warnings) != 2 {
		t.Errorf("%s: %q, %+v", h.Outcome, got, h.Warnings)
	}
}

func TestNoTimeIsLeftWhileARowIsOpen(t *testing.T) {
	if h := runFake(t, Options{}, subject{}, subject{slowdown: 0.05, noise: 0.3}, subject{noise: 2}); h.took < 59*time.Second {
		t.Errorf("it stopped after %v", h.took)
	}
}

func TestALargeSuiteGetsAVerdictOnWhatFits(t *testing.T) {
	subjects := slices.Repeat([]subject{{noise: 0.03}}, 500)
	subjects[400] = subject{slowdown: 0.15, noise: 0.03, changed: true}
	h := runFake(t, Options{Time: 10 * time.Second}, subjects...)
	decided, left := len(h.Where(compare.Decided)), len(h.Where(compare.Has(compare.TooSlow)))
	first := slices.IndexFunc(h.requests, func(r Request) bool { return r.RunsChange })
	if h.err != nil || h.Outcome != compare.Fail || decided < 20 || left < 400 || first > 10*batchSize {
		t.Errorf("%v, %s: %d decided, %d left out, and the changed one began with request %d", h.err, h.Outcome, decided, left, first)
	}
}

func TestAFixedCostHidesNothing(t *testing.T) {
	for _, fixed := range []time.Duration{500 * time.Microsecond, 3 * time.Millisecond, 60 * time.Millisecond, 300 * time.Millisecond} {
		h := runFake(t, Options{}, subject{slowdown: 0.2, noise: 0.01, fixed: fixed}, subject{noise: 0.01, fixed: fixed})
		if r := h.Rows[0]; r.Verdict != compare.Regressed || math.Abs(*r.Delta-0.2) > 0.03 || math.Abs(*r.Old/100e-9-1) > 0.15 || h.Rows[1].Verdict != compare.Same {
			t.Errorf("%v: %s by %.3f from %v, and %s", fixed, r.Verdict, *r.Delta, *r.Old, h.Rows[1].Verdict)
		}
	}
}

func TestOnlyAQuickParallelBenchmarkFindsItsOwnCount(t *testing.T) {
	h := runFake(t, Options{}, subject{parallel: true}, subject{}, subject{parallel: true, untimed: 5 * time.Microsecond}, subject{parallel: true, fixed: 20 * time.Millisecond})
	for i, b := range h.benchmarks {
		const ofItsTime = int(sampleLength / 100)
		if first := b.Rounds[0].Old.Iterations(); b.byTime != (i == 0) || b.byTime && first != ofItsTime {
			t.Errorf("benchmark %d goes by time: %v, and began with %d iterations", i, b.byTime, first)
		}
	}
}

func TestAFailureMustRepeat(t *testing.T) {
	for name, c := range map[string]struct {
		when func(r Request, before int) bool
		want string
	}{
		"once":                  {func(r Request, before int) bool { return r.Side == now && r.Layout == 3 && before < 14 }, "same"},
		"in one layout":         {func(r Request, _ int) bool { return r.Side == now && r.Layout == 2 }, "same"},
		"in one of the old's":   {func(r Request, _ int) bool { return r.Side == old && r.Layout == 2 }, "same"},
		"in all but the plain":  {func(r Request, _ int) bool { return r.Side == now && r.Layout >= 0 }, "broken"},
		"always, from some run": {func(r Request, before int) bool { return r.Side == now && before > 9 }, "broken"},
		"on both sides":         {func(_ Request, before int) bool { return before > 9 }, "broken-on-base"},
	} {
		h := runFake(t, Options{Seed: 7}, subject{failsWhen: c.when})
		if got := cmp.Or(string(h.Rows[0].Problem), string(h.Rows[0].Verdict)); got != c.want || len(h.Warnings) != 1 || got == "same" && h.Warnings[0].Count != 7 {
			t.Errorf("%s: %s, %+v", name, got, h.Warnings)
		}
	}
}

func FuzzStartUp(f *testing.F) {
	f.Add("init os @0.3 ms, 0.12 ms clock, 48 bytes, 2 allocs\ninit m @0.5 ms, 31 ms clock, 100 bytes, 1 allocs\n")
	f.Fuzz(func(t *testing.T, trace string) {
		if s := readStartUp(trace); s.time != 0 && len(s.byPackage) == 0 {
			t.Errorf("%+v", s)
		}
	})
}

func TestGoals(t *testing.T) {
	gain, loss, vague := subject{slowdown: -0.3, noise: 0.02}, subject{slowdown: 0.3, noise: 0.02}, subject{noise: 0.15}
	for _, c := range []struct {
		goal      Goal
		first     subject
		goesOnFor bool // the vague one
	}{{FindLoss, loss, true}, {FindEither, gain, false}, {FindEither, loss, false}, {ConfirmGain, gain, true}, {ConfirmGain, loss, false}} {
		if rounds := len(runFake(t, Options{Goal: c.goal}, c.first, vague).benchmarks[1].Rounds); (rounds > 4*precise) != c.goesOnFor {
			t.Errorf("%+v: %d rounds", c, rounds)
		}
	}
}
