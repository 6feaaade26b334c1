package main

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/queue"
)

// xsync's queue cannot wait, so its users yield and try again.
//
//go:noinline
func mpmcPipe(c harness.Setup) workload.Pipe {
	q, closed := xsync.NewMPMCQueue[int](c.Number("capacity")), &new(atomics.Padded[atomic.Bool]).Value
	return workload.Pipe{
		Send: func(w *harness.Worker) (i int) {
			for ; w.More(i); i++ {
				for !q.TryEnqueue(i) {
					runtime.Gosched()
				}
				w.Think()
			}
			return i
		},
		Receive: func() (r workload.Received) {
			for sendersDone := false; ; {
				if n, ok := q.TryDequeue(); ok {
					r.Add(n)
					continue
				}
				// A try also fails if another receiver wins, but then that one tries again.
				if sendersDone {
					return r
				}
				sendersDone = closed.Load()
				runtime.Gosched()
			}
		},
		Close: func() { closed.Store(true) },
	}
}

// An echo is a goroutine that sends back what it receives.
type echo struct{ trip, stop func() }

func boundedEcho() echo {
	there, back, ctx := queue.NewBounded[int](1024), queue.NewBounded[int](1024), context.Background()
	go func() {
		for n, err := there.Receive(ctx); err == nil; n, err = there.Receive(ctx) {
			_ = back.Send(ctx, n) // it is never closed
		}
	}()
	return echo{func() { _ = there.Send(ctx, 1); _, _ = back.Receive(ctx) }, there.Close}
}

func channelEcho() echo {
	there, back := make(chan int, 1024), make(chan int, 1024)
	go func() {
		for n := range there {
			back <- n
		}
	}()
	return echo{func() { there <- 1; <-back }, func() { close(there) }}
}

// roundTrips times trips that follow each other at once, or after a sleep that is not timed.
func roundTrips(name string, start func() echo) runner.Variant {
	return runner.Variant{Name: name, Sample: func(c harness.Setup) (harness.Sample, error) {
		runtime.GOMAXPROCS(c.CPUs)
		e := start()
		defer e.stop()
		sleep := time.Duration(c.Number("sleep-ms")) * time.Millisecond
		timings, trips := 1, 50_000
		if sleep > 0 {
			timings, trips = 41, 1
		}
		var took []time.Duration
		for range timings {
			time.Sleep(sleep)
			began := time.Now()
			for range trips {
				e.trip()
			}
			took = append(took, time.Since(began))
		}
		slices.Sort(took)
		return harness.Sample{Ops: uint64(timings * trips), NsPerOp: float64(took[timings/2]) / float64(trips)}, nil
	}}
}

func queueRaces() []race {
	atEachEnd := []int{1, 2, 32}
	ours, channel := builtin("queue", "queue.Bounded"), builtin("queue", "channel")
	trips := question("round-trip", "an item and its answer through two empty queues", harness.Goroutine, []int{1}, noWork,
		roundTrips("queue.Bounded", boundedEcho), roundTrips("channel", channelEcho)).with("sleep-ms=0", "sleep-ms=1")
	trips.Slice = func(harness.Cell) time.Duration { return 50 * time.Millisecond } // about what a sample takes
	return []race{
		question("bounded", "queue.Bounded against a channel and xsync's queue", harness.Goroutine, atEachEnd, someWork,
			ours, channel, workload.Piped("xsync.MPMCQueue", mpmcPipe)).with("capacity=1024", "capacity=16"),
		question("batches", "batches against a channel, item by item", harness.Goroutine, atEachEnd, noWork, ours, channel).with("capacity=1024/batch=32"),
		trips,
		question("cond", "tas.Cond against sync.Cond", harness.Goroutine, atEachEnd, noWork, builtins("cond")...).
			with("capacity=1", "capacity=64", "capacity=64/broadcast=1"),
	}
}
