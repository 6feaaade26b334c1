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

// A simulation is a bare run on a made-up Arm machine. The planner, the grids and
// the verdict are the real ones, on a fake clock.
type simulation struct {
	cores int
	truth synthetic.Truth
	line  func(at time.Duration) float64
	// trouble may make a sample slow, or void. It may be nil.
	trouble func(harness.Setup) error
	// stolen is the share of samples in which the host takes a CPU away.
	stolen float64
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
				sample := noise.Sample(rng, s.truth(name, c.Cell, s.line(time.Since(start))), time.Since(start))
				if !c.Oversubscribed() && rng.Float64() < s.stolen {
					sample.NsPerOp, sample.Absence = sample.NsPerOp*math.Exp(rng.NormFloat64()), 0.1+0.4*rng.Float64()
				}
				return sample, nil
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
				names = []string{"ttas+isb", "ttas+none"}
			case "delay":
				names = synthetic.ArmLengths()
			}
			q.Variants, q.Control, q.Delays = nil, names[0], nil
			for _, name := range names {
				q.Variants = append(q.Variants, sampler(name))
			}
		}
		m := hosttest.Layout{Sockets: 1, Caches: 1, Cores: s.cores, Threads: 1}.Machine(nil, nil)
		bareTime := runner.BareTime(s.cores)
		p, err := runner.NewPlan(m, runner.Options{Time: bareTime}, questions)
		testkit.Must(t, err)
		p.SetGauge(func(int, int) (float64, error) {
			time.Sleep(200 * time.Microsecond)
			return s.line(time.Since(start)) * (0.9 + 0.2*rng.Float64()), nil
		})
		p.SetShuffle(rng.Perm)
		run, err := p.Run(t.Context())
		testkit.Must(t, err)
		if took := time.Since(start); took > map[int]time.Duration{2: time.Minute, 96: 3 * time.Minute}[s.cores] || took < bareTime*4/5 {
			t.Errorf("the run took %v", took)
		}
		r = verdict.Judge("", run)
	})
	return r
}

func named(r *verdict.Report, question string) *verdict.Verdict {
	return r.Verdicts[slices.IndexFunc(r.Verdicts, func(v *verdict.Verdict) bool { return v.Question == question })]
}

func steady(time.Duration) float64 { return 60 }

func allAlike(string, harness.Cell, float64) float64 { return 100 }

func TestFindsThePublishedCrossoverOn96Cores(t *testing.T) {
	runs, found := testkit.Scale(*simulatedRuns), 0
	for seed := range uint64(runs) {
		r := simulation{cores: 96, truth: synthetic.Published, line: steady}.run(t, seed)
		answers := r.Verdicts[0].Answers
		missed := slices.ContainsFunc(answers[:2], func(a verdict.Answer) bool {
			// In truth the two are level at 10 workers.
			return a.State != verdict.Depends || *a.Pick == "isb" || a.Crossover == nil || a.Crossover[0] > 8 || a.Crossover[1] != 16
		})
		if !missed && answers[2].State == verdict.Equal && named(r, "pgspin").Answers[0].State == verdict.Settled {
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
			if variant == "ttas+loop" && c.Workers == 2 && c.Hold == 0 && lineNs < 60 {
				return 135
			}
			return 100
		},
	}
	for seed := range uint64(testkit.Scale(10)) {
		v := s.run(t, seed).Verdicts[0]
		testkit.Has(t, render.Answers(v)[0].Text, "ISB, by ", "on near CPUs: ahead only with empty holds")
		for _, a := range v.Answers {
			for _, r := range a.Cells {
				if r.Of.LineNs > 60 && !r.Of.Searched && math.Sqrt(r.Hi/r.Lo) > 1.05 {
					t.Errorf("seed %d, %s: %+v is wider than ±5%%", seed, a.ID, r)
				}
			}
		}
	}
}

// fading has the plain loop take 30% longer, up to holds of 200 ns with no work between.
func fading(variant string, c harness.Cell, _ float64) float64 {
	ns := 100 + float64(c.Hold+c.Think)
	if variant == "ttas+loop" && c.Think == 0 && c.Hold <= 200 {
		return 1.3 * ns
	}
	return ns
}

func TestFindsWhereAGainEnds(t *testing.T) {
	for seed := range uint64(testkit.Scale(10)) {
		v := simulation{cores: 2, truth: fading, line: steady}.run(t, seed).Verdicts[0]
		testkit.Has(t, render.Answers(v)[0].Headline, "ahead up to holds of about 200 ns with no work between, and equal beyond")
		if last := v.Cells[len(v.Cells)-1]; !last.Searched || last.Conditions().Hold > 800 || len(last.Variants) != 2 {
			t.Errorf("seed %d: the search went on to %v, with %d variants", seed, last, len(last.Variants))
		}
	}
	if v := (simulation{cores: 2, truth: allAlike, line: steady}).run(t, 1).Verdicts[0]; v.Cells[len(v.Cells)-1].Searched {
		t.Error("it searched for the end of no gain")
	}
}

func TestAnswersOnABusyHost(t *testing.T) {
	runs, open := testkit.Scale(10), 0
	for seed := range uint64(runs) {
		answers := simulation{cores: 2, truth: fading, line: steady, stolen: 0.5}.run(t, seed).Verdicts[0].Answers
		if slices.ContainsFunc(answers, func(a verdict.Answer) bool { return !a.Answered() }) {
			open++
		}
	}
	if t.Logf("open in %d of %d runs", open, runs); open > (runs+4)/5 {
		t.Fail()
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
		pg := named(r, "pgspin")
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
