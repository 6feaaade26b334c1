package harness

import (
	"errors"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/affinity"
	"github.com/spinwright/spinwright/internal/testkit"
)

func TestCountsEveryOperation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, c := range []Cell{{Mode: Goroutine, Workers: 500, CPUs: 2}, {Mode: Thread, Workers: 5, CPUs: 2, Think: time.Microsecond}} {
		testkit.Eventually(t, "a sample that counts", func() bool {
			var ran atomic.Uint64
			s, err := Measure(c, nil, Trial{func(w *Worker) {
				for i := 0; w.More(i); i++ {
					ran.Add(1)
					w.Think()
				}
			}, func(uint64) error { return nil }})
			if err == nil && (s.Ops != ran.Load() || s.NsPerOp*float64(s.Ops) < 0.999*float64(c.Slice()) || s.Fairness <= 0 || s.Fairness > 1 || s.P99 > s.Max) {
				t.Errorf("%v: %+v after %d operations", c, s, ran.Load())
			}
			return err == nil
		})
	}
}

func TestSampleWithAnAbsentWorkerDoesNotCount(t *testing.T) {
	c, g, tallies := Cell{Mode: Goroutine, Workers: 2, CPUs: 2}, new(Gate), make([]Tally, 2)
	g.Reset(c)
	g.arrived.Add(1) // and is not seen again
	g.Run(c, g.NewWorker(c, 0, &tallies[0]), func(w *Worker) {
		for i := 0; w.More(i); i++ {
		}
	})
	if _, err := g.Summarise(tallies, Usage{}, func(uint64) error { return nil }); !errors.Is(err, ErrUnscheduled) {
		t.Errorf("got %v", err)
	}
}

func TestPinning(t *testing.T) {
	all := affinity.Allowed()
	if len(all) < 2 {
		t.Skip("needs two CPUs to pin to")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	_, err := Measure(Cell{Mode: Thread, Workers: 2, CPUs: 2, Pin: "compact"}, all[:2], Trial{func(w *Worker) {
		if got := affinity.Allowed(); !slices.Equal(got, all[w.ID():][:1]) {
			t.Errorf("worker %d may run on %v", w.ID(), got)
		}
		for i := 0; w.More(i); i++ {
		}
	}, func(uint64) error { return nil }})
	if err != nil && !errors.Is(err, ErrUnscheduled) || !slices.Equal(affinity.Allowed(), all) {
		t.Errorf("%v; afterwards the mask is %v", err, affinity.Allowed())
	}
}

func TestQuantile(t *testing.T) {
	var h histogram
	for d := range time.Duration(10_000) {
		h.add(d+1, 1)
	}
	if got := h.quantile(0.5); math.Abs(got-5000) > 50 {
		t.Errorf("the median is %v", got)
	}
}
