package harness

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A Trial is the fresh state of one variant for one sample.
type Trial struct {
	// Loop is run by every worker.
	Loop func(*Worker)
	// Check runs after the loops, with the number of operations that they ran.
	// It reports a broken invariant, and frees what the trial holds.
	Check func(ops uint64) error
}

// A Sample is one measurement. A value that was not measured is zero.
type Sample struct {
	Ops      uint64
	NsPerOp  float64 // the slice over all workers' operations
	CPU      float64 // ns an operation
	Switches float64 // context switches an operation
	Fairness float64 // Jain's index of the workers' operations: 1 is even, 1/workers is one doing all
	P99, Max float64 // waits, in ns
	P999     float64 // only where every operation was timed
	Polls    float64 // failed tries of a lock, an operation
	Sleeps   float64 // an operation
	Busy     float64 // the number of CPUs that were kept busy
	// Absence is the share of their time in which threads or processes were not running. It is not saved.
	Absence float64
}

// ErrUnscheduled marks a sample that does not count.
var ErrUnscheduled = errors.New("not every worker was scheduled")

// Usage is what a process has consumed.
type Usage struct {
	CPU      time.Duration
	Switches int64
}

// Sub returns the usage since an earlier reading.
func (u Usage) Sub(earlier Usage) Usage {
	return Usage{u.CPU - earlier.CPU, u.Switches - earlier.Switches}
}

// Measure takes one sample with goroutines or threads as workers. It changes
// GOMAXPROCS, and does not restore it.
func Measure(c Setup, trial Trial) (Sample, error) {
	procs := c.CPUs
	if c.Mode == Thread {
		procs = c.Workers + c.neighbours() + 1 // the kernel decides who runs, not Go
	}
	runtime.GOMAXPROCS(procs)
	spin.RefreshParallel()
	if len(c.On) > 0 {
		restore, err := affinity.ConfineProcess(c.On)
		if err != nil {
			return Sample{}, err
		}
		defer restore()
	}

	if c.Load() == Syscall {
		if _, err := nullDevice(); err != nil {
			return Sample{}, err
		}
	}

	g := new(Gate)
	g.Reset(c)
	tallies := make([]Tally, c.Workers)
	errs := make([]error, c.Workers)
	begin := make(chan struct{})
	var ready, done sync.WaitGroup
	ready.Add(c.Workers)
	for id := range c.Workers {
		done.Go(func() {
			if c.Mode == Thread {
				runtime.LockOSThread()
				defer runtime.UnlockOSThread()
				if c.Pin != "" {
					errs[id] = affinity.PinThread(c.On[id%len(c.On)])
				}
			}
			w := g.NewWorker(c, id, &tallies[id])
			ready.Done()
			<-begin
			g.Run(c, w, trial.Loop)
		})
	}
	var neighbours sync.WaitGroup
	var theirCPU atomic.Int64
	for range c.neighbours() {
		neighbours.Go(func() {
			<-begin
			theirCPU.Add(int64(g.computeBeside()))
		})
	}
	ready.Wait()
	// This waits out a collection that the setup began. In thread mode no other may
	// start: it needs every thread to answer, and most of them are not running.
	if percent := debug.SetGCPercent(-1); c.Mode == Thread {
		defer debug.SetGCPercent(percent)
	} else {
		debug.SetGCPercent(percent)
	}
	watch, before := clock.Start(), ReadUsage()
	close(begin)
	done.Wait()
	g.abandoned.Store(true)
	neighbours.Wait()
	used := ReadUsage().Sub(before).Sub(Usage{CPU: time.Duration(theirCPU.Load())})
	s, err := g.Summarise(tallies, used, watch.Elapsed(), trial.Check)
	if pinErr := errors.Join(errs...); pinErr != nil {
		return Sample{}, pinErr
	}
	return s, err
}

// A WrongError reports a variant that broke its invariant.
type WrongError struct{ Err error }

func (e *WrongError) Error() string { return e.Err.Error() }
func (e *WrongError) Unwrap() error { return e.Err }

// Summarise turns the workers' tallies into a sample. The workers used so much in so long.
func (g *Gate) Summarise(tallies []Tally, used Usage, elapsed time.Duration, check func(ops uint64) error) (Sample, error) {
	var s Sample
	var sum, squares float64
	var polls, sleeps uint64
	var waits histogram
	var ran, span time.Duration
	for i := range tallies {
		t := &tallies[i]
		s.Ops += t.ops
		ran, span = ran+t.ran, span+t.span
		polls += t.polls
		sleeps += t.sleeps
		sum += t.inSlice
		squares += t.inSlice * t.inSlice
		s.Max = max(s.Max, float64(t.longest))
		for b, n := range t.waits {
			waits[b] += n
		}
	}
	if g.closed.Load() == 0 {
		return Sample{}, errors.New("the loop returned before More was false")
	}
	if err := check(s.Ops); err != nil {
		return Sample{}, &WrongError{err}
	}
	if g.incomplete.Load() || sum == 0 {
		return Sample{}, ErrUnscheduled
	}
	s.NsPerOp = round(float64(g.closed.Load()-g.opened.Load())/sum, 6)
	s.P99 = min(round(waits.quantile(0.99), 6), s.Max)
	if g.timesAll {
		s.P999 = min(round(waits.quantile(0.999), 6), s.Max)
	}
	s.Polls = round(float64(polls)/float64(s.Ops), 6)
	s.Sleeps = round(float64(sleeps)/float64(s.Ops), 6)
	if len(tallies) > 1 {
		s.Fairness = round(sum*sum/squares/float64(len(tallies)), 12)
	}
	if ran > 0 {
		s.Absence = max(0, 1-float64(ran)/float64(span))
	}
	if used.CPU > 0 {
		s.CPU = round(float64(used.CPU)/float64(s.Ops), 6)
		s.Busy = round(float64(used.CPU)/float64(max(elapsed, 1)), 6)
		// Waking the caller is a switch, even if it is not on the books yet.
		s.Switches = round(float64(max(used.Switches, 1))/float64(s.Ops), 6)
	}
	return s, nil
}

// round keeps results short, and the same in memory as on disk.
func round(v float64, digits int) float64 {
	v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', digits, 64), 64)
	return v
}
