package runner_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/tune/host/hosttest"
)

func plan(t *testing.T, m host.Machine, o runner.Options, names ...string) *runner.Plan {
	t.Helper()
	questions, err := workload.Select(names...)
	testkit.Must(t, err)
	p, err := runner.NewPlan(m, o, questions)
	testkit.Must(t, err)
	return p
}

func TestPlanThinsGradually(t *testing.T) {
	m, last, steps := hosttest.Cores192.Machine(nil, nil), 0, 0
	need := plan(t, m, runner.Options{Time: time.Second}).Need // it depends on the build's variants
	for limit, whole := need, false; !whole; limit += limit / 10 {
		p := plan(t, m, runner.Options{Time: limit})
		cells, survey := p.Cells("spin")
		whole = p.LeftOut() == 0
		if p.TooShort() || survey > limit || len(cells) < last || limit > time.Hour {
			t.Fatalf("%v: %d cells in a survey of %v; %d left out; needs %v", limit, len(cells), survey, p.LeftOut(), p.Need)
		}
		for _, c := range []harness.Cell{{Workers: 1}, {Workers: 192}, {Workers: 192, Hold: 50, Think: 200}} {
			c.Mode, c.CPUs = harness.Thread, 192
			if _, ok := cells[c]; !ok {
				t.Errorf("%v: no cell %v", limit, c)
			}
		}
		if len(cells) > last {
			steps++
		}
		last = len(cells)
	}
	if steps < 4 {
		t.Errorf("the grid grew in only %d steps", steps)
	}
	short := plan(t, m, runner.Options{Time: time.Second})
	if !short.TooShort() || plan(t, m, runner.Options{Time: short.Need}).TooShort() {
		t.Errorf("1 s is too short: %v; it asks for %v", short.TooShort(), short.Need)
	}
}

func needPinning(t *testing.T) {
	if !affinity.Supported {
		t.Skip("cannot pin threads")
	}
}

func TestPlanPlacesWorkersNearAndFar(t *testing.T) {
	needPinning(t)
	o := runner.Options{Workers: []int{2, 8}, Thinks: []time.Duration{0}}
	const two, eight = "mode=thread/workers=2/hold=0s/think=0s", "mode=thread/workers=8/hold=0s/think=0s"
	for want, m := range map[string]host.Machine{
		"map[" + two + "/pin=near-32:[0 1] " + two + "/pin=spread-32:[0 4] " + eight + "-32:[]]": hosttest.Chiplets.Machine(nil, nil),
		"map[" + two + "-16:[] " + eight + "-16:[]]":                                             hosttest.Layout{Sockets: 1, Caches: 1, Cores: 8, Threads: 2}.Machine(nil, nil),
	} {
		if cells, _ := plan(t, m, o, "spin").Cells("spin"); fmt.Sprint(cells) != want {
			t.Errorf("got %v", cells)
		}
	}
}

func TestPlanConfinesWorkersUnderAQuota(t *testing.T) {
	needPinning(t)
	quota := map[string]string{"proc/self/cgroup": "0::/", "sys/fs/cgroup/cpu.max": "250000 100000"}
	p := plan(t, hosttest.Layout{Sockets: 1, Caches: 1, Cores: 8, Threads: 2}.Machine(nil, quota), runner.Options{})
	for _, question := range []string{"spin", "pgspin", "fetchadd", "tune"} {
		cells, _ := p.Cells(question)
		for c, cpus := range cells {
			if fmt.Sprint(cpus) != "[0 1]" {
				t.Errorf("%s at %v runs on %v, want two whole cores", question, c, cpus)
			}
		}
	}
}

func TestPlanPlacesWorkers(t *testing.T) {
	o := runner.Options{Workers: []int{2}, Modes: []string{harness.Thread}, Thinks: []time.Duration{0}, Pin: host.Spread, CPUs: []int{4}}
	// Outside Linux a machine has no topology. That is the error, though it also has too few CPUs.
	_, err := runner.NewPlan(host.Machine{OS: "darwin", CPUs: 3}, o, workload.All()[:1])
	testkit.ErrorHas(t, err, "cannot pin threads on darwin")
	if !affinity.Supported {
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

func TestPlanSkipsCells(t *testing.T) {
	m := hosttest.Chiplets.Machine(nil, nil)
	all, _ := plan(t, m, runner.Options{Time: time.Hour}, "lock").Cells("lock")
	skip := map[harness.Cell]bool{}
	for c := range all {
		skip[c] = c.Think == 0
	}
	rest, _ := plan(t, m, runner.Options{Time: time.Hour, Skip: skip}, "lock").Cells("lock")
	if len(rest) == 0 || len(rest) == len(all) {
		t.Fatalf("%d cells of %d are left", len(rest), len(all))
	}
	for c, skipped := range skip {
		if _, planned := rest[c]; planned == skipped {
			t.Errorf("%v: skipped is %v, and so is planned", c, skipped)
		}
	}
}

func TestWrongVariantFailsTheRun(t *testing.T) {
	q := workload.Custom("q", []runner.Variant{{Name: "cheat", New: func(harness.Setup) (harness.Trial, error) {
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

func TestLocksGetRealLoads(t *testing.T) {
	m := hosttest.Layout{Sockets: 1, Caches: 1, Cores: 2, Threads: 1}.Machine(nil, nil)
	kinds := func(question string, o runner.Options) (loads map[harness.Load]bool, holds map[time.Duration]bool, workers map[int]bool) {
		loads, holds, workers = map[harness.Load]bool{}, map[time.Duration]bool{}, map[int]bool{}
		cells, _ := plan(t, m, o, question).Cells(question)
		for c := range cells {
			loads[c.Load()], holds[c.Hold], workers[c.Workers] = true, true, true
		}
		return loads, holds, workers
	}
	for _, question := range []string{"lock", "rwlock"} {
		loads, holds, workers := kinds(question, runner.Options{})
		if len(loads) != 5 || !holds[20*time.Nanosecond] || !holds[5*time.Microsecond] || !workers[4096] {
			t.Errorf("%s has by default the loads %v, the holds %v and the workers %v", question, loads, holds, workers)
		}
		if loads, _, workers := kinds(question, runner.Options{Workers: []int{3}}); len(loads) != 5 || len(workers) != 1 {
			t.Errorf("%s has with the user's workers the loads %v and the workers %v", question, loads, workers)
		}
		if loads, holds, _ := kinds(question, runner.Options{Holds: []time.Duration{7}}); len(loads) != 1 || len(holds) != 1 {
			t.Errorf("%s has with the user's hold the loads %v and the holds %v", question, loads, holds)
		}
	}
}
