package runner_test

import (
	"context"
	"flag"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/host/hosttest"
)

var simulatedRuns = flag.Int("runs", 10, "how many runs of the 96-core machine to simulate")

// bareTime is the default of the probe command.
const bareTime = 38 * time.Second

// A simulation is a bare run on a made-up Arm machine. The planner, the grids and
// the verdict are the real ones, on a fake clock.
type simulation struct {
	cores int
	truth synthetic.Truth
	line  func(at time.Duration) float64
	// trouble may make a sample slow, or void. It may be nil.
	trouble func(harness.Setup) error
}

func (s simulation) run(t *testing.T, seed uint64) (r *verdict.Report) {
	synctest.Test(t, func(t *testing.T) {
		rng, start := rand.New(rand.NewPCG(seed, 3)), time.Now()
		sampler := func(name string) runner.Variant {
			return runner.Variant{Name: name, Sample: func(c harness.Setup) (harness.Sample, error) {
				time.Sleep(c.Cost())
				if s.trouble != nil {
					if err := s.trouble(c); err != nil {
						return harness.Sample{}, err
					}
				}
				noise := synthetic.Typical
				if c.Oversubscribed() {
					noise.Sigma *= 2
				}
				return noise.Sample(rng, s.truth(name, c.Cell, s.line(time.Since(start))), time.Since(start)), nil
			}}
		}
		questions, err := workload.Select()
		testkit.Must(t, err)
		for _, q := range append(slices.Clone(questions), questions[0].Then) {
			names := q.VariantNames()
			switch q.Name {
			case "spin":
				names = synthetic.ArmVariants()
			case "pgspin":
				names = []string{"ttas+isb", "ttas+loop", "ttas+none", "tas+isb"}
			}
			q.Variants, q.Control, q.Delays = nil, names[0], nil
			for _, name := range names {
				q.Variants = append(q.Variants, sampler(name))
			}
		}
		m := hosttest.Layout{Sockets: 1, Caches: 1, Cores: s.cores, Threads: 1}.Machine(nil, nil)
		p, err := runner.NewPlan(m, runner.Options{Time: bareTime}, questions)
		testkit.Must(t, err)
		p.SetGauge(func(int, int) (float64, error) {
			time.Sleep(200 * time.Microsecond)
			return s.line(time.Since(start)) * (0.9 + 0.2*rng.Float64()), nil
		})
		p.SetShuffle(rng.Perm)
		run, err := p.Run(t.Context())
		testkit.Must(t, err)
		if took := time.Since(start); took > 45*time.Second || took < bareTime*4/5 {
			t.Errorf("the run took %v", took)
		}
		r = verdict.Judge("", run)
	})
	return r
}

func steady(time.Duration) float64 { return 60 }

func allAlike(string, harness.Cell, float64) float64 { return 100 }

func TestFindsThePublishedCrossoverOn96Cores(t *testing.T) {
	runs, found := testkit.Scale(*simulatedRuns), 0
	for seed := range uint64(runs) {
		answers := simulation{cores: 96, truth: synthetic.Published, line: steady}.run(t, seed).Verdicts[0].Answers
		missed := slices.ContainsFunc(answers[:2], func(a verdict.Answer) bool {
			// In truth the two are level at 10 workers.
			return a.State != verdict.Depends || *a.Pick == "isb" || a.Crossover == nil || a.Crossover[0] > 8 || a.Crossover[1] != 16
		})
		if !missed {
			found++
		}
	}
	if t.Logf("found in %d of %d runs", found, runs); runs-found > (runs+19)/20 {
		t.Fail()
	}
}

func TestInventsNoPickOn96Cores(t *testing.T) {
	runs, invented := testkit.Scale(*simulatedRuns), 0
	for seed := range uint64(runs) {
		r := simulation{cores: 96, truth: allAlike, line: steady}.run(t, seed)
		if r.Recommendation.Setting != "" || slices.ContainsFunc(r.Verdicts, func(v *verdict.Verdict) bool { return v.Winner != nil }) {
			invented++ // a pick always makes a winner
		}
	}
	if t.Logf("invented in %d of %d runs", invented, runs); invented > (runs+19)/20 {
		t.Fail()
	}
}

func TestCatchesADistanceThatDoesNotLast(t *testing.T) {
	needPinning(t)
	s := simulation{
		cores: 2,
		line: func(at time.Duration) float64 {
			return map[bool]float64{true: 26, false: 120}[at > 20*time.Second && at < 22*time.Second]
		},
		truth: func(variant string, c harness.Cell, lineNs float64) float64 {
			if variant == "ttas+loop" && c.Workers == 2 && c.Think == 0 && lineNs < 60 {
				return 135
			}
			return 100
		},
	}
	for seed := range uint64(testkit.Scale(10)) {
		v := s.run(t, seed).Verdicts[0]
		testkit.Has(t, render.Answers(v)[0].Text, "ISB, by ", "when the cores share a cache; equal when they do not")
		for _, a := range v.Answers {
			for _, r := range a.Cells {
				if r.Of.LineNs > 60 && math.Sqrt(r.Hi/r.Lo) > 1.05 {
					t.Errorf("seed %d, %s: %+v is wider than ±5%%", seed, a.ID, r)
				}
			}
		}
	}
}

func TestLongQuantaAndVoidSamplesStarveNoOtherCell(t *testing.T) {
	for name, trouble := range map[string]func(harness.Setup) error{
		"long quanta": func(c harness.Setup) error {
			if c.Mode == harness.Thread && c.Oversubscribed() {
				time.Sleep(180 * time.Millisecond * time.Duration(c.Workers/c.CPUs-1))
			}
			return nil
		},
		"void": func(c harness.Setup) error {
			if c.Workers == 8 {
				return harness.ErrUnscheduled
			}
			return nil
		},
	} {
		r := simulation{cores: 2, truth: synthetic.Published, line: steady, trouble: trouble}.run(t, 1)
		if a := r.Verdicts[0].Answers[0]; a.State != verdict.Settled {
			t.Errorf("%s: %+v", name, a.Cells)
		}
		pg := r.Verdicts[len(r.Verdicts)-1]
		if c := pg.Cells[0]; c.Workers != 8 || (render.CellNote(c) == "no sample") != (name == "void") {
			t.Errorf("%s: %v: %s", name, c, render.CellNote(c))
		}
	}
}

func TestRounds(t *testing.T) {
	var run *results.Run
	var calls, firsts, rounds int
	procs := runtime.GOMAXPROCS(0)
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		rng, lastRound := rand.New(rand.NewPCG(1, 1)), -1
		canned := func(name string, ns float64) runner.Variant {
			return runner.Variant{Name: name, Sample: func(c harness.Setup) (harness.Sample, error) {
				time.Sleep(c.Cost())
				calls++
				if calls == 2000 {
					cancel()
				}
				if c.Round != lastRound && name == "a" && !c.Control {
					firsts++
				}
				lastRound, rounds = c.Round, c.Round
				if calls%17 < 2 {
					return harness.Sample{NsPerOp: 1e9}, harness.ErrUnscheduled
				}
				return synthetic.Noise{Sigma: 0.2}.Sample(rng, ns, 0), nil
			}}
		}
		q := workload.Custom("q", []runner.Variant{canned("a", 10), canned("b", 10.5), canned("c", 100)})
		p, err := runner.NewPlan(host.Machine{CPUs: 2}, runner.Options{Workers: []int{1}, Thinks: []time.Duration{0}, Time: time.Hour}, []*runner.Question{q})
		testkit.Must(t, err)
		run, err = p.Run(ctx)
		testkit.Must(t, err)
	})
	s := run.Questions[0].Cells[0].Series
	if n := len(s[0].Samples); n < 400 || len(s[1].Samples) != n || len(s[3].Samples) != n || len(s[2].Samples) > n/8 || !strings.HasSuffix(s[3].Variant, results.ControlSuffix) {
		t.Errorf("samples: %d, %d, %d, %d; want whole rounds, and few of the clear loser", n, len(s[1].Samples), len(s[2].Samples), len(s[3].Samples))
	}
	if firsts < rounds/5 || firsts > rounds/2 || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("one variant went first %d times in %d rounds", firsts, rounds)
	}
	if slices.ContainsFunc(s[0].Samples, func(s results.Sample) bool { return s.NsPerOp > 1e6 }) {
		t.Error("a sample in which a worker never ran was counted")
	}
}
