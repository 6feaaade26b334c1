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
	Extra       string // the question's own parameters, each as key=value, with / between
	Pin         string // "", "compact", "near" or "spread"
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

// Param returns the first number in Extra.
func (c Cell) Param() int {
	first, _, _ := strings.Cut(c.Extra, "/")
	_, value, _ := strings.Cut(first, "=")
	n, _ := strconv.Atoi(value) // only numeric parameters are asked for
	return n
}

// Number returns the number that a key has in Extra, or 0.
func (c Cell) Number(key string) int {
	_, rest, _ := strings.Cut("/"+c.Extra, "/"+key+"=")
	value, _, _ := strings.Cut(rest, "/")
	n, _ := strconv.Atoi(value)
	return n
}

// Contended reports whether workers can meet.
func (c Cell) Contended() bool { return c.Workers > 1 }

// Oversubscribed reports whether workers must take turns on the CPUs.
func (c Cell) Oversubscribed() bool { return c.Workers > c.CPUs }

// perCPU returns the most workers that share a CPU.
func (c Cell) perCPU() int { return (c.Workers + c.CPUs - 1) / c.CPUs }
