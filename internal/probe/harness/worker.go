// Package harness takes one sample: it starts workers at a gate, lets them run
// a loop for a slice of time, and reports what they did.
package harness

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

var (
	epoch     = clock.Start()
	epochWall = time.Duration(time.Now().UnixNano())
)

// now is a monotonic clock that processes roughly agree on.
func now() time.Duration { return epochWall + epoch.Elapsed() }

// A Gate starts and stops the workers of one sample. It holds no pointer, so
// that processes can share it.
type Gate struct {
	opened, closed atomic.Int64 // values of now
	slice          time.Duration
	patience       time.Duration // how long to stay open for a worker that has not run
	workers        int32
	arrived        atomic.Int32
	started        atomic.Int32
	incomplete     atomic.Bool // closed before every worker had run
	abandoned      atomic.Bool // every worker has returned
	timesAll       bool
	hold, think    work
	_              raw.Pad
	onCPU          [1024]atomic.Int32 // how many workers start on each
}

// Reset prepares g for a sample.
func (g *Gate) Reset(c Setup) {
	*g = Gate{slice: c.Slice(), patience: c.patience(), workers: int32(c.Workers), hold: workFor(c.Hold), think: workFor(c.Think), timesAll: c.TimesAll}
}

// A Tally is what one worker did. It holds no pointer.
type Tally struct {
	_         [0]atomic.Int64
	ops       uint64  // all of them
	inSlice   float64 // those before the gate closed
	polls     uint64
	sleeps    uint64
	longest   time.Duration
	ran, span time.Duration // on a CPU, and in all, from when the gate opened
	waits     histogram
}

// A Worker paces one measured loop:
//
//	for i := 0; w.More(i); i++ { ... }
//
// It reads the clock between batches of about 30 µs, and times one operation
// alone after each batch.
type Worker struct {
	_           raw.Pad
	limit       int
	hold, think int
	id          int

	gate   *Gate
	tally  *Tally
	shares bool // its CPU with other goroutines
	batch  int
	timing bool // the operation under way is being timed
	lastI  int
	last   time.Duration
	sink   uint64

	load    Load
	garbage *record

	timesAll                bool // see Setup.TimesAll
	thoughtUntil, heldUntil time.Duration
	lockTook                time.Duration

	_ raw.Pad
}

// ID numbers the workers of a sample from 0.
func (w *Worker) ID() int { return w.id }

// More reports whether to run operation i.
func (w *Worker) More(i int) bool { return i < w.limit || w.checkpoint(i) }

// Batch returns how many operations a loop may run before it asks More again.
// More(i) must have been true.
func (w *Worker) Batch(i int) int { return w.limit - i }

// Steps returns the length of the hold and of the think time, for a loop that does that work itself.
func (w *Worker) Steps() (hold, think int) { return w.hold, w.think }

// Waited records how a loop waited for its lock.
func (w *Worker) Waited(polls, sleeps uint64) {
	w.tally.polls += polls
	w.tally.sleeps += sleeps
}

// Stop ends a loop that cannot do operation i, because More was false for another worker.
func (w *Worker) Stop(i int) { w.checkpoint(i) }

// Hold does the cell's work inside the critical section.
func (w *Worker) Hold() {
	if w.hold != 0 {
		w.doHold()
	}
}

// Think does the cell's work between operations.
func (w *Worker) Think() {
	if w.think != 0 {
		w.doThink()
	}
}

const (
	batchTime = 30 * time.Microsecond
	maxBatch  = 4096
)

func (w *Worker) checkpoint(i int) bool {
	g, t := w.gate, now()
	took, ops := t-w.last, i-w.lastI
	w.tally.ops += uint64(ops)
	if !w.timesAll {
		wait := max(1, took-time.Duration(ops)*(g.hold.time+g.think.time))
		w.tally.longest = max(w.tally.longest, wait)
		if w.timing {
			w.tally.waits.add(wait, w.batch+1)
		}
	}

	everyone := g.started.Load() == g.workers
	if age := t - time.Duration(g.opened.Load()); age >= g.slice && (everyone || age >= g.patience) {
		if g.closed.CompareAndSwap(0, int64(t)) && !everyone {
			g.incomplete.Store(true)
		}
	}
	if closed := time.Duration(g.closed.Load()); closed != 0 {
		w.tally.inSlice += float64(ops) * min(1, max(0, float64(closed-w.last)/float64(max(took, 1))))
		return false
	}
	w.tally.inSlice += float64(ops)

	if !everyone && w.shares {
		// Go would take 10 ms a goroutine to get round to them all.
		runtime.Gosched()
		t = now()
	}
	w.limit = i + 1
	switch {
	case w.timing:
		w.limit = i + w.batch
	case took < batchTime:
		w.batch = min(2*w.batch, maxBatch)
	case took > 4*batchTime:
		w.batch = max(w.batch/2, 1)
	}
	w.timing, w.lastI, w.last, w.thoughtUntil = !w.timing, i, t, t
	return true
}

// NewWorker prepares a worker, so that it need not allocate once the sample is under way.
func (g *Gate) NewWorker(c Setup, id int, tally *Tally) *Worker {
	*tally = Tally{}
	return &Worker{
		gate: g, tally: tally, id: id, hold: g.hold.steps, think: g.think.steps,
		shares: c.Mode == Goroutine && c.Oversubscribed(), limit: 1, batch: 1, timing: true,
		load: c.Load(), timesAll: c.TimesAll,
	}
}

// Run takes a worker through the gate and runs loop.
func (g *Gate) Run(c Setup, w *Worker, loop func(*Worker)) {
	if pinned := c.Pin != "" && c.Mode != Goroutine; !pinned && !w.shares {
		g.spreadOut(c)
	}
	if g.arrived.Add(1) == g.workers {
		g.opened.Store(int64(now()))
	}
	for since := now(); g.opened.Load() == 0; {
		switch {
		case now()-since > time.Second:
			time.Sleep(time.Millisecond) // something is holding the others up, and may need the CPU
		case c.Mode != Goroutine:
			YieldThread()
		case w.shares || now()-since > time.Millisecond:
			// Until then, staying put makes the others start on other CPUs.
			runtime.Gosched()
		}
	}
	ranBefore := threadTime()
	g.started.Add(1)
	w.last = now()
	w.thoughtUntil = w.last
	loop(w)
	w.tally.ran, w.tally.span = threadTime()-ranBefore, now()-time.Duration(g.opened.Load())
}

// spreadOut moves a worker off a CPU that has its share already. The kernel often
// wakes threads on the waker's CPU, and takes longer than a slice to undo that:
// two workers would take turns, and never contend.
func (g *Gate) spreadOut(c Setup) {
	share := int32(c.perCPU())
	affinity.Settle(func(cpu int) bool { return g.onCPU[cpu%len(g.onCPU)].Add(1) <= share })
}

// work is a calibrated amount of computing that touches no memory.
type work struct {
	time  time.Duration
	steps int
}

// Work does steps of work on x, without a call. Give the last result to Worker.Keep.
func Work(x uint64, steps int) uint64 {
	if steps == 0 {
		return x
	}
	// With its test at the end, this compiles to the same branches as in package loops.
	for {
		// Each needs the one before. With only one, the loop takes 12% longer where
		// it lies across two cache lines.
		x = x*x + 0x9e3779b9
		x = x*x + 0x9e3779b9
		steps--
		if steps == 0 {
			return x
		}
	}
}

// Keep stops the compiler from dropping the work that led to x.
func (w *Worker) Keep(x uint64) { w.sink = x }

//go:noinline
func burn(x uint64, steps int) uint64 { return Work(x, steps) }

var stepsPerNs = sync.OnceValue(func() float64 {
	const steps = 50_000
	best, w := time.Hour, new(Worker)
	for range 20 {
		watch := clock.Start()
		w.sink = burn(w.sink, steps)
		best = min(best, watch.Elapsed())
	}
	return steps / float64(max(best, 1))
})

func workFor(d time.Duration) work {
	if d == 0 {
		return work{}
	}
	return work{d, max(1, int(float64(d)*stepsPerNs()))}
}

// Steps returns the number of steps of work that take d.
func Steps(d time.Duration) int { return workFor(d).steps }
