// Package procs takes samples with processes as workers. They are copies of the
// running program, kept for the whole run, and share one region of memory.
package procs

import (
	"errors"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/shm"
)

// A Workload is a variant whose state is plain bytes, zero at first.
type Workload struct {
	Name  string // unique among all
	Size  func(harness.Setup) int
	Init  func(mem []byte, c harness.Setup) // optional
	Loop  func(w *harness.Worker, env Env)
	Check func(mem []byte, c harness.Setup, ops uint64) error
}

// An Env is what a worker is given.
type Env struct {
	harness.Setup
	Mem    []byte
	Region *shm.Region // nil unless the workers are processes
}

// Trial runs the workload with goroutines or threads.
func (wl Workload) Trial(c harness.Setup) (harness.Trial, error) {
	mem := c.Memory(wl.Size(c))
	if wl.Init != nil {
		wl.Init(mem, c)
	}
	return harness.Trial{
		Loop:  func(w *harness.Worker) { wl.Loop(w, Env{Setup: c, Mem: mem}) },
		Check: func(ops uint64) error { return wl.Check(mem, c, ops) },
	}, nil
}

const workerVariable = "SPINWRIGHT_PROBE_WORKER" // its value is the region's path

// A job is one worker's part in one sample.
type job struct {
	Workload string
	Setup    harness.Setup
	ID       int
}

// A crew is what its leader and its workers all map.
type crew struct {
	region  *shm.Region
	gate    *harness.Gate
	tallies []harness.Tally
	arena   []byte
}

const arenaPerWorker = 20 << 10

func attach(path string, workers int) (c crew, err error) {
	gateSize, talliesSize := int(unsafe.Sizeof(harness.Gate{})), workers*int(unsafe.Sizeof(harness.Tally{}))
	arenaSize := (workers+1)*arenaPerWorker + harness.MaxOffset
	if c.region, err = shm.Open(path, gateSize+talliesSize+arenaSize+1<<16); err != nil {
		return c, err
	}
	gate, errGate := c.region.Bytes("gate", gateSize)
	tallies, errTallies := c.region.Bytes("tallies", talliesSize)
	c.arena, err = c.region.Bytes("arena", arenaSize)
	if err = errors.Join(errGate, errTallies, err); err != nil {
		return c, errors.Join(err, c.region.Close())
	}
	c.gate = (*harness.Gate)(unsafe.Pointer(&gate[0]))
	c.tallies = unsafe.Slice((*harness.Tally)(unsafe.Pointer(&tallies[0])), workers)
	return c, nil
}

// state returns the part of the arena that a sample uses.
func (c crew) state(wl Workload, s harness.Setup) []byte { return c.arena[s.Offset():][:wl.Size(s)] }
