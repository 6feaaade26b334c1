package main

import (
	"math/rand/v2"
	"runtime"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
)

// A worker is one goroutine of a trial.
type worker struct {
	*trial
	id     int
	source rand.PCG
	random *rand.Rand
	ops    int
	answer chan struct{}

	// Results that keep the compiler from dropping work.
	sum     uint64
	garbage *[256]byte

	// In a watched trial.
	began, lastEnded time.Duration
	longestCall      time.Duration
	longestGap       time.Duration

	_ raw.Pad
}

// guarded is what one lock protects.
type guarded [4]struct {
	n uint64
	_ raw.Pad
}

// do carries out an activity. data is nil outside a lock.
func (w *worker) do(a *activity, data *guarded, writes bool) {
	if a.kind != computes || a.length != 0 {
		w.doSomething(a, data, writes)
	}
}

func (w *worker) doSomething(a *activity, data *guarded, writes bool) {
	if w.stopped.Load() { // or thousands of workers would take seconds to leave
		return
	}
	length := a.length
	if a.varies {
		length = time.Duration(float64(length) * w.random.ExpFloat64())
	}
	if a.kind != sleeps && a.kind != blocks {
		w.sum = compute(w.sum, int(float64(length)*stepsPerNs))
	}
	if a.every > 1 && w.random.IntN(a.every) != 0 {
		return
	}
	switch a.kind {
	case touches:
		w.touch(data, writes)
	case allocates:
		w.garbage = new([256]byte)
	case calls:
		quickSystemCall()
	case yields:
		runtime.Gosched()
	case asks:
		w.questions <- w.answer
		<-w.answer
	case sleeps:
		time.Sleep(length)
	case blocks:
		blockThread(length)
	}
}

func (w *worker) touch(data *guarded, writes bool) {
	if data == nil {
		return
	}
	for i := range data {
		if writes {
			data[i].n++
		} else {
			w.sum += data[i].n
		}
	}
}

// compute is a chain of dependent multiplications, whose speed no neighbour changes.
//
//go:noinline
func compute(x uint64, steps int) uint64 {
	for range steps {
		x = x*6364136223846793005 + 1
	}
	return x
}

var stepsPerNs = func() (fastest float64) {
	const steps = 1 << 18
	var x uint64
	for range 20 {
		start := time.Now()
		x = compute(x, steps)
		fastest = max(fastest, steps/float64(time.Since(start)))
	}
	return fastest
}()

// beforeCall and afterCall stand round a call that may wait.
func (w *worker) beforeCall() {
	if w.watched {
		w.began = time.Since(w.start)
	}
}

func (w *worker) afterCall() {
	if w.watched {
		now := time.Since(w.start)
		w.longestCall = max(w.longestCall, now-w.began)
		w.longestGap = max(w.longestGap, now-w.lastEnded)
		w.lastEnded = now
	}
}

// next ends one operation, and reports whether there is to be another.
func (w *worker) next() bool {
	w.do(&w.think, nil, false)
	w.ops++
	if w.burst > 0 && w.ops%w.burst == 0 {
		w.barrier.wait(w.workers, w.done)
	}
	return !w.stopped.Load()
}

// A barrier ends a burst, and starts the next for all at once.
type barrier struct {
	mu      sync.Mutex
	arrived int
	open    chan struct{}
}

func (b *barrier) wait(all int, done <-chan struct{}) {
	b.mu.Lock()
	if b.arrived == 0 {
		b.open = make(chan struct{})
	}
	open := b.open
	b.arrived = (b.arrived + 1) % all
	if b.arrived == 0 {
		close(open)
	}
	b.mu.Unlock()
	select {
	case <-open:
	case <-done:
	}
}
