package harness

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// The modes: what a worker is.
const (
	Goroutine = "goroutine"
	Thread    = "thread"
	Process   = "process"
)

// A Cell is one set of conditions under which variants are compared.
type Cell struct {
	Mode        string
	Workers     int
	Hold, Think time.Duration
	Extra       string // the question's own parameter, as key=value
	Pin         string // "", "compact" or "spread"
	Core        string // the kind of core, on a CPU with several
	CPUs        int
}

// String returns the cell's part of a benchmark name.
func (c Cell) String() string {
	s := fmt.Sprintf("mode=%s/workers=%d/hold=%v/think=%v", c.Mode, c.Workers, c.Hold, c.Think)
	if c.Extra != "" {
		s += "/" + c.Extra
	}
	if c.Pin != "" {
		s += "/pin=" + c.Pin
	}
	if c.Core != "" {
		s += "/core=" + c.Core
	}
	return s + "-" + strconv.Itoa(c.CPUs)
}

// Param returns the number in Extra.
func (c Cell) Param() int {
	_, value, _ := strings.Cut(c.Extra, "=")
	n, _ := strconv.Atoi(value) // only numeric parameters are asked for
	return n
}

// Slice returns how long one sample runs. It grows with oversubscription, so that
// workers are preempted in it as they would be in a long run.
func (c Cell) Slice() time.Duration {
	const (
		base          = 5 * time.Millisecond
		kernelQuantum = 6 * time.Millisecond
		goQuantum     = 10 * time.Millisecond
		minOps        = 20
	)
	perCPU := time.Duration((c.Workers + c.CPUs - 1) / c.CPUs)
	slice := base
	switch {
	case perCPU == 1:
	case c.Mode == Goroutine:
		// Thousands of goroutines take a while just to start and to grow their stacks.
		slice = max(goQuantum*min(perCPU, 8), 100*time.Microsecond*perCPU)
	default:
		slice = kernelQuantum * perCPU
	}
	return max(slice, minOps*(c.Hold+c.Think), time.Duration(c.Workers)*(c.Hold+c.Think))
}

// Cost estimates the time for one sample, with starting and stopping its workers.
func (c Cell) Cost() time.Duration {
	perWorker := map[string]time.Duration{Goroutine: 5, Thread: 60, Process: 150}[c.Mode] * time.Microsecond
	return c.Slice() + 300*time.Microsecond + perWorker*time.Duration(c.Workers)
}
