package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/raw"
)

// A trial is one run of a load on one type.
type trial struct {
	load
	// A watched trial times every call, and has a bystander. That costs throughput, so others measure that.
	watched bool

	ctx       context.Context
	done      <-chan struct{}
	start     time.Time
	questions chan chan struct{}

	_       raw.Pad
	stopped atomic.Bool
	_       raw.Pad
	barrier barrier
}

// A sample is what a trial measured.
type sample struct {
	rate float64 // operations a second
	cpu  float64 // seconds an operation, with the neighbours'

	longestCall time.Duration // in Lock, RLock or Send
	longestGap  time.Duration // between two returns from those, which counts the wait for a CPU too
	bystander   time.Duration // how late a goroutine that sleeps for a millisecond wakes, at the median
}

// A contender is a type under test.
type contender func(*trial) (roles []role, stop func())

// A role is so many workers that run the same loop.
type role struct {
	workers int
	loop    func(*worker)
	counted bool // its operations are the throughput
}

func (c contender) run(l load, length time.Duration, watched bool) sample {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	t := &trial{load: l, watched: watched, ctx: ctx, done: ctx.Done(), questions: make(chan chan struct{})}
	go t.answer()
	defer close(t.questions)

	roles, stop := c(t)
	var ready, running sync.WaitGroup
	begin := make(chan struct{})
	launch := func(f func()) {
		ready.Add(1)
		running.Go(func() {
			ready.Done()
			<-begin
			f()
		})
	}
	var all, counted []*worker
	for _, r := range roles {
		for id := range r.workers {
			w := t.newWorker(id, len(all))
			all = append(all, w)
			if r.counted {
				counted = append(counted, w)
			}
			launch(func() { r.loop(w) })
		}
	}
	for range l.neighbours {
		launch(t.computeBeside)
	}
	var s sample
	if watched {
		launch(func() { s.bystander = t.standBy() })
	}
	ready.Wait()
	runtime.GC()

	before := harness.ReadUsage()
	t.start = time.Now()
	close(begin)
	time.Sleep(length)
	t.stopped.Store(true)
	elapsed, used := time.Since(t.start), harness.ReadUsage().Sub(before)
	cancel()
	stop()
	running.Wait()

	ops := 0
	for _, w := range counted {
		ops += max(0, w.ops-1) // the last was cut short
	}
	for _, w := range all {
		s.longestCall, s.longestGap = max(s.longestCall, w.longestCall), max(s.longestGap, w.longestGap)
	}
	ops = max(ops, 1)
	s.rate, s.cpu = float64(ops)/elapsed.Seconds(), used.CPU.Seconds()/float64(ops)
	return s
}

func (t *trial) newWorker(id, seed int) *worker {
	w := &worker{trial: t, id: id, answer: make(chan struct{}, 1)}
	w.source.Seed(uint64(seed), 0)
	w.random = rand.New(&w.source)
	return w
}

func (t *trial) answer() {
	for to := range t.questions {
		to <- struct{}{}
	}
}

func (t *trial) computeBeside() {
	for x := uint64(0); !t.stopped.Load(); {
		x = compute(x, 1000)
	}
}

// standBy is a goroutine that never touches the type under test, as a health check would not.
func (t *trial) standBy() (medianDelay time.Duration) {
	const period = time.Millisecond
	var delays []time.Duration
	for len(delays) == 0 || !t.stopped.Load() {
		start := time.Now()
		time.Sleep(period)
		delays = append(delays, time.Since(start)-period)
	}
	slices.Sort(delays)
	return delays[len(delays)/2]
}
