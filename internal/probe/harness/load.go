package harness

import (
	"io"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"
)

// A Load is what else goes on in a cell, as it would in a real program.
type Load string

// The loads. A cell names its own in Extra.
const (
	Plain   Load = ""
	Alloc   Load = "alloc"   // each hold also allocates
	Syscall Load = "syscall" // each hold also makes a system call
	Busy    Load = "busy"    // one more goroutine for each CPU only computes
	Paced   Load = "paced"   // the think time is slept
)

// Extra returns a cell's Extra with l added.
func (l Load) Extra(extra string) string {
	if l == Plain {
		return extra
	}
	return strings.TrimPrefix(extra+"/load="+string(l), "/")
}

// Load returns the load in Extra.
func (c Cell) Load() Load {
	_, name, _ := strings.Cut("/"+c.Extra, "/load=")
	return Load(name)
}

// neighbours returns the number of goroutines that only compute.
func (c Cell) neighbours() int {
	if c.Load() == Busy {
		return c.CPUs
	}
	return 0
}

// A record is what a hold allocates.
type record [256]byte

var nullDevice = sync.OnceValues(func() (*os.File, error) { return os.Open(os.DevNull) })

// doHold is Hold, where that is not empty.
//
//go:noinline
func (w *Worker) doHold() {
	if w.timesAll {
		w.lockTook = now() - w.thoughtUntil
	}
	w.sink = Work(w.sink, w.hold)
	switch w.load {
	case Alloc:
		w.garbage = new(record)
	case Syscall:
		null, _ := nullDevice()           // Measure has checked
		_, _ = null.Seek(0, io.SeekStart) // the call is all that is wanted
	}
	if w.timesAll {
		w.heldUntil = now()
	}
}

// doThink is Think, where that is not empty.
//
//go:noinline
func (w *Worker) doThink() {
	if w.timesAll {
		wait := max(1, w.lockTook+now()-w.heldUntil)
		w.tally.longest = max(w.tally.longest, wait)
		w.tally.waits.add(wait, 1)
	}
	if w.load == Paced {
		time.Sleep(w.gate.think.time)
	} else {
		w.sink = Work(w.sink, w.think)
	}
	if w.timesAll {
		w.thoughtUntil = now()
	}
}

// computeBeside keeps a CPU busy from when every worker has started until the gate
// closes. It returns the CPU time that it used.
func (g *Gate) computeBeside() (used time.Duration) {
	for g.started.Load() < g.workers && g.closed.Load() == 0 {
		runtime.Gosched()
	}
	piece := workFor(10 * time.Microsecond)
	var x uint64
	for g.closed.Load() == 0 && !g.abandoned.Load() {
		x = burn(x, piece.steps)
		used += piece.time
	}
	return used
}
