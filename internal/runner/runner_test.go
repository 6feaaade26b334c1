package runner_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/affinity"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/host"
	"github.com/spinwright/spinwright/internal/host/hosttest"
	"github.com/spinwright/spinwright/internal/runner"
	"github.com/spinwright/spinwright/internal/testkit"
	"github.com/spinwright/spinwright/internal/verdict"
	"github.com/spinwright/spinwright/internal/workload"
)

func plan(t *testing.T, m host.Machine, o runner.Options, names ...string) *runner.Plan {
	t.Helper()
	questions, err := workload.Select(names...)
	testkit.Must(t, err)
	p, err := runner.NewPlan(m, o, questions)
	testkit.Must(t, err)
	return p
}

func TestPlanFor192Cores(t *testing.T) {
	m, last := hosttest.Cores192.Machine(nil, nil), 0
	for _, limit := range []time.Duration{38 * time.Second, 90 * time.Second, 10 * time.Hour} {
		p := plan(t, m, runner.Options{Time: limit})
		cells, round := p.Cells("spin")
		if p.TooShort() || round*verdict.MinRounds > limit || len(cells) < last || (p.Thinned == 0) != (limit > time.Hour) {
			t.Errorf("%v: %d cells at %v a round; %d left out; needs %v", limit, len(cells), round, p.Thinned, p.Need)
		}
		for _, workers := range []int{1, 192, 8 * 192} {
			if _, ok := cells[harness.Cell{Mode: harness.Thread, Workers: workers, CPUs: 192}]; !ok {
				t.Errorf("%v: no cell with %d threads", limit, workers)
			}
		}
		last = len(cells)
	}
	short := plan(t, m, runner.Options{Time: time.Second})
	if !short.TooShort() || plan(t, m, runner.Options{Time: short.Need}).TooShort() {
		t.Errorf("1 s is too short: %v; it asks for %v", short.TooShort(), short.Need)
	}
}

func TestPlanPlacesWorkers(t *testing.T) {
	o := runner.Options{Workers: []int{2}, Modes: []string{harness.Thread}, Thinks: []time.Duration{0}, Pin: host.Spread, CPUs: []int{4}}
	if !affinity.Supported {
		_, err := runner.NewPlan(host.Detect(), o, workload.All()[:1])
		testkit.ErrorHas(t, err, "cannot pin")
		return
	}
	for want, m := range map[string]host.Machine{
		"map[mode=thread/workers=2/hold=0s/think=0s/pin=spread-4:[0 4]]":                                                                               hosttest.TwoSockets.Machine(nil, nil),
		"map[mode=thread/workers=2/hold=0s/think=0s/pin=spread/core=fast-4:[0 1] mode=thread/workers=2/hold=0s/think=0s/pin=spread/core=slow-4:[4 5]]": hosttest.Hybrid(),
	} {
		if cells, _ := plan(t, m, o, "spin").Cells("spin"); fmt.Sprint(cells) != want {
			t.Errorf("got %v", cells)
		}
	}
}

// canned makes a variant whose samples take no time.
func canned(name string, sample func() (float64, error)) runner.Variant {
	return runner.Variant{Name: name, Sample: func(harness.Cell, []int) (harness.Sample, error) {
		ns, err := sample()
		return harness.Sample{NsPerOp: ns}, err
	}}
}

func TestRounds(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var calls, firsts int
	var order string
	steady := func(name string, ns float64) runner.Variant {
		return canned(name, func() (float64, error) {
			if calls++; calls == 1000 {
				cancel()
			}
			if order == "" && name == "a" {
				firsts++
			}
			if order += name; calls%17 < 3 {
				return 0, harness.ErrUnscheduled
			}
			return ns, nil
		})
	}
	q := workload.Custom("q", []runner.Variant{steady("a", 10), steady("b", 11), steady("c", 30)})
	o := runner.Options{Workers: []int{1}, Thinks: []time.Duration{0}, Time: time.Hour, Progress: func(string, time.Duration) { order = "" }}
	p, err := runner.NewPlan(host.Machine{CPUs: 2}, o, []*runner.Question{q})
	testkit.Must(t, err)
	procs := runtime.GOMAXPROCS(0)
	run, err := p.Run(ctx)
	testkit.Must(t, err)
	s := run.Questions[0].Cells[0].Series
	rounds := len(s[0].Samples)
	if rounds < 100 || len(s[1].Samples) != rounds || len(s[3].Samples) != rounds || len(s[2].Samples) != verdict.MinRounds {
		t.Errorf("samples: %d, %d, %d, %d; want whole rounds, and the clear loser dropped", rounds, len(s[1].Samples), len(s[2].Samples), len(s[3].Samples))
	}
	if firsts < rounds/4 || firsts > calls/3 || runtime.GOMAXPROCS(0) != procs {
		t.Errorf("one variant went first %d times in %d rounds", firsts, rounds)
	}
	for _, sample := range s[0].Samples {
		if sample.NsPerOp != 10 {
			t.Fatal("a sample in which a worker never ran was counted")
		}
	}
}

func TestWrongVariantFailsTheRun(t *testing.T) {
	q := workload.Custom("q", []runner.Variant{{Name: "cheat", New: func(harness.Cell) (harness.Trial, error) {
		return harness.Trial{Loop: func(w *harness.Worker) {
			for i := 0; w.More(i); i++ {
			}
		}, Check: func(uint64) error { return errors.New("lost update") }}, nil
	}}})
	p, err := runner.NewPlan(host.Detect(), runner.Options{Time: time.Second, Workers: []int{1}}, []*runner.Question{q})
	testkit.Must(t, err)
	_, err = p.Run(t.Context())
	if _, wrong := errors.AsType[*harness.WrongError](err); !wrong {
		t.Errorf("got %v", err)
	}
}
