package harness

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestCountsEveryOperation(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, cell := range []Cell{{Mode: Goroutine, Workers: 500, CPUs: 2}, {Mode: Thread, Workers: 5, CPUs: 2, Think: time.Microsecond}} {
		c := Setup{Cell: cell}
		testkit.Eventually(t, "a sample that counts", func() bool {
			var ran atomic.Uint64
			s, err := Measure(c, Trial{func(w *Worker) {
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
	c, g, tallies := Setup{Cell: Cell{Mode: Goroutine, Workers: 2, CPUs: 2}}, new(Gate), make([]Tally, 2)
	g.Reset(c)
	g.arrived.Add(1) // and is not seen again
	g.Run(c, g.NewWorker(c, 0, &tallies[0]), func(w *Worker) {
		for i := 0; w.More(i); i++ {
		}
	})
	if _, err := g.Summarise(tallies, Usage{}, time.Second, func(uint64) error { return nil }); !errors.Is(err, ErrUnscheduled) {
		t.Errorf("got %v", err)
	}
}

// Windows Server lets a thread run for 180 ms, many slices, before the next gets its first turn.
func TestSampleWaitsForALongQuantum(t *testing.T) {
	c, g, tallies := Setup{Cell: Cell{Mode: Thread, Workers: 2, CPUs: 1}}, new(Gate), make([]Tally, 2)
	g.Reset(c)
	g.opened.Store(int64(now() - 180*time.Millisecond))
	g.started.Store(1)
	w := g.NewWorker(c, 0, &tallies[0])
	w.last = now()
	if !w.More(1) {
		t.Error("the sample was given up after one quantum")
	}
}

func TestControlRunsOtherCopiesAtTheSameAddress(t *testing.T) {
	var uses [2][Layouts]int
	for round := range 2 * Layouts {
		twin, control := Setup{Round: round}, Setup{Round: round, Control: true}
		uses[0][twin.Layout()]++
		uses[1][control.Layout()]++
		if at := &twin.Memory(8)[0]; at != &control.Memory(8)[0] || at == &(Setup{Round: round + 1}).Memory(8)[0] {
			t.Errorf("round %d does not have one address of its own", round)
		}
	}
	if got := fmt.Sprint(uses); got != "[[4 0 4 0 0 4 0 4] [0 4 0 4 4 0 4 0]]" {
		t.Error(got)
	}
}

func TestPinning(t *testing.T) {
	all := affinity.Allowed()
	if len(all) < 2 {
		t.Skip("needs two CPUs to pin to")
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	_, err := Measure(Setup{Cell: Cell{Mode: Thread, Workers: 2, CPUs: 2, Pin: "compact"}, On: all[:2]}, Trial{func(w *Worker) {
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

// Time that is lost between Think and Hold, or Hold and Think, is waiting. Time in them is not.
func TestEveryOperationIsTimed(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const inLock, inUnlock = 2 * time.Millisecond, 3 * time.Millisecond
	c := Setup{Cell: Cell{Mode: Goroutine, Workers: 1, CPUs: 1, Hold: 10, Think: 50 * time.Millisecond, Extra: Paced.Extra("")}, TimesAll: true}
	synctest.Test(t, func(t *testing.T) {
		g, tally := new(Gate), new(Tally)
		g.Reset(c)
		w := g.NewWorker(c, 0, tally)
		w.thoughtUntil = now()
		for range 3 {
			time.Sleep(inLock)
			w.Hold()
			time.Sleep(inUnlock)
			w.Think()
		}
		if typical := tally.waits.quantile(0.5); tally.longest != inLock+inUnlock || math.Abs(typical/float64(tally.longest)-1) > 0.25 {
			t.Errorf("the longest wait is %v, and the median %v ns", tally.longest, typical)
		}
	})
}

func TestLoads(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, load := range []Load{Plain, Alloc, Syscall, Busy, Paced} {
		c := Setup{Cell: Cell{Mode: Goroutine, Workers: 2, CPUs: 2, Hold: 100, Think: 100 * time.Microsecond, Extra: load.Extra("write-every=10")}, TimesAll: true}
		if c.Load() != load || c.Param() != 10 {
			t.Errorf("%q has the load %q and the parameter %d", c.Extra, c.Load(), c.Param())
		}
		var allocated, goroutines atomic.Int64
		before := runtime.NumGoroutine()
		var s Sample
		testkit.Eventually(t, "a sample", func() bool {
			var err error
			s, err = Measure(c, Trial{Check: func(uint64) error { return nil }, Loop: func(w *Worker) {
				for i := 0; w.More(i); i++ {
					if i == 0 {
						goroutines.Store(max(goroutines.Load(), int64(runtime.NumGoroutine()-before)))
					}
					w.Hold()
					w.Think()
				}
				if w.garbage != nil {
					allocated.Store(int64(len(w.garbage)))
				}
			}})
			return err == nil
		})
		if s.P999 == 0 || s.P999 > s.Max || (allocated.Load() > 0) != (load == Alloc) || load == Busy && goroutines.Load() < 3 {
			t.Errorf("load %q: %+v, with %d bytes allocated and %d goroutines", load, s, allocated.Load(), goroutines.Load())
		}
	}
}

// The gauge waits like this for its second thread, which may itself be waiting for a collection.
func TestCollectionFinishesWhileAThreadYields(t *testing.T) {
	if !testkit.WithoutSignals(t) {
		return
	}
	testkit.CollectDuring(t, func(collected *atomic.Bool) {
		for !collected.Load() {
			YieldThread()
		}
	})
}
