package cores

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host/hosttest"
)

func TestGroups(t *testing.T) {
	for want, layout := range map[string]hosttest.Layout{
		"[{sibling threads 8 10 10 10} {shared cache 48 10 10 10} {different sockets 64 100 100 100}]": hosttest.TwoSockets,
		"[{sibling threads 16 10 10 10} {shared cache 96 10 10 10} {same socket 384 100 100 100}]":     hosttest.Chiplets,
	} {
		cores := layout.Sockets * layout.Caches * layout.Cores
		res, err := measure(t.Context(), layout.Machine(nil, nil), time.Hour, func(string, time.Duration) {}, func(a, b int) (float64, error) {
			if a%cores/layout.Cores == b%cores/layout.Cores {
				return 10, nil
			}
			return 100, nil
		})
		if testkit.Must(t, err); fmt.Sprint(res.Groups) != want {
			t.Errorf("got %v", res.Groups)
		}
	}
}

func TestLargeMachineIsSampled(t *testing.T) {
	pairs, all := choose(hosttest.Layout{Sockets: 2, Caches: 12, Cores: 8, Threads: 2}.Machine(nil, nil).Topology, 400)
	counts := map[string]int{}
	for _, p := range pairs {
		counts[p.Relation]++
	}
	if all != 384*383/2 || fmt.Sprint(counts) != "map[different sockets:100 same socket:100 shared cache:100 sibling threads:100]" {
		t.Errorf("%v of %d", counts, all)
	}
	if _, err := Measure(t.Context(), hosttest.TwoSockets.Machine([]int{3}, nil), time.Second, nil); err == nil {
		t.Error("one CPU was measured against itself")
	}
}

func TestCollectionFinishesWhileALineBounces(t *testing.T) {
	cpus := affinity.Allowed()
	if len(cpus) < 2 {
		t.Skip("needs two CPUs that threads can be pinned to")
	}
	if !testkit.WithoutSignals(t) {
		return
	}
	var collected atomic.Bool
	testkit.Parallel(t, 2, func(id int) {
		if id == 0 {
			for range 20 {
				runtime.GC()
			}
			collected.Store(true)
		}
		for id == 1 && !collected.Load() {
			if _, err := Bounce(cpus[0], cpus[1], time.Millisecond); err != nil {
				t.Error(err)
				return
			}
		}
	})
}

func TestAPairThatMovesIsNotTakenAtTheSystemsWord(t *testing.T) {
	var visits int
	res, err := measure(t.Context(), hosttest.TwoSockets.Machine([]int{0, 1}, nil), time.Hour, func(string, time.Duration) {}, func(int, int) (float64, error) {
		visits++
		return map[bool]float64{true: 26, false: 120}[visits%4 == 0], nil
	})
	if testkit.Must(t, err); res.Moving != 1 || fmt.Sprint(res.Distances) != "[{26 0.25} {120 0.75}]" {
		t.Errorf("%d move, among %v", res.Moving, res.Distances)
	}
}
