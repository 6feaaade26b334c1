// Package procs takes samples with processes as workers. They are copies of the
// running program, kept for the whole run, and share one region of memory.
package procs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"unsafe"

	"github.com/spinwright/spinwright/internal/affinity"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/shm"
)

// A Workload is a variant whose state is plain bytes, zero at first.
type Workload struct {
	Name  string // unique among all
	Size  func(harness.Cell) int
	Init  func(mem []byte, c harness.Cell) // optional
	Loop  func(w *harness.Worker, env Env)
	Check func(mem []byte, c harness.Cell, ops uint64) error
}

// An Env is what a worker is given.
type Env struct {
	Mem    []byte
	Cell   harness.Cell
	Region *shm.Region // nil unless the workers are processes
}

// Trial runs the workload with goroutines or threads.
func (wl Workload) Trial(c harness.Cell) (harness.Trial, error) {
	mem := make([]byte, wl.Size(c)+2*int(raw.LinePad))
	mem = mem[-uintptr(unsafe.Pointer(&mem[0]))%raw.LinePad:][:wl.Size(c)]
	if wl.Init != nil {
		wl.Init(mem, c)
	}
	return harness.Trial{
		Loop:  func(w *harness.Worker) { wl.Loop(w, Env{Mem: mem, Cell: c}) },
		Check: func(ops uint64) error { return wl.Check(mem, c, ops) },
	}, nil
}

const workerVariable = "SPINWRIGHT_PROBE_WORKER" // its value is the region's path

// A job is one worker's part in one sample.
type job struct {
	Workload string
	Cell     harness.Cell
	ID       int
	CPUs     []int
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
	arenaSize := (workers + 1) * arenaPerWorker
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

type child struct {
	cmd     *exec.Cmd
	jobs    io.WriteCloser
	replies *json.Decoder
}

// The pool belongs to the one run that can be under way.
var pool struct {
	crew
	children []child
}

// Shutdown ends the worker processes and waits for them.
func Shutdown() {
	for _, c := range pool.children {
		_ = c.cmd.Process.Kill() // it may be gone already
	}
	for _, c := range pool.children {
		_ = c.cmd.Wait()
	}
	if pool.region != nil {
		pool.region.Close()
	}
	pool.crew, pool.children = crew{}, nil
}

func hire(n int) error {
	Shutdown()
	exe, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("/dev/shm", "probe-")
	if err != nil {
		if dir, err = os.MkdirTemp("", "probe-"); err != nil {
			return err
		}
	}
	defer os.RemoveAll(dir) // once all have it open, so that a kill leaves nothing behind
	path := filepath.Join(dir, "region")
	if pool.crew, err = attach(path, n); err != nil {
		return err
	}
	for range n {
		cmd := exec.Command(exe)
		cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("%s=%d:%s", workerVariable, n, path)), os.Stderr
		dieWithParent(cmd)
		jobs, errIn := cmd.StdinPipe()
		replies, errOut := cmd.StdoutPipe()
		if err := errors.Join(errIn, errOut); err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return fmt.Errorf("starting a worker process: %w", err)
		}
		pool.children = append(pool.children, child{cmd, jobs, json.NewDecoder(replies)})
	}
	_, err = collect(pool.children)
	return err
}

// collect waits for a reply from each child, or for any one of them to fail.
func collect(children []child) (total harness.Usage, err error) {
	type reply struct {
		harness.Usage
		err error
	}
	replies := make(chan reply, len(children))
	for _, c := range children {
		go func() {
			var r reply
			r.err = c.replies.Decode(&r.Usage)
			replies <- r
		}()
	}
	for range children {
		r := <-replies
		if r.err != nil {
			return total, fmt.Errorf("a worker process ended: %w", r.err)
		}
		total.CPU, total.Switches = total.CPU+r.CPU, total.Switches+r.Switches
	}
	return total, nil
}

// Measure takes one sample. The caller must call Shutdown when its run is over.
func (wl Workload) Measure(c harness.Cell, cpus []int) (s harness.Sample, err error) {
	defer func() {
		if err != nil && !errors.Is(err, harness.ErrUnscheduled) {
			Shutdown()
		}
	}()
	if len(pool.children) < c.Workers {
		if err := hire(c.Workers); err != nil {
			return s, err
		}
	}
	mem := pool.arena[:wl.Size(c)]
	if clear(mem); wl.Init != nil {
		wl.Init(mem, c)
	}
	pool.gate.Reset(c)
	for id, child := range pool.children[:c.Workers] {
		if err := json.NewEncoder(child.jobs).Encode(job{wl.Name, c, id, cpus}); err != nil {
			return s, fmt.Errorf("a worker process ended: %w", err)
		}
	}
	used, err := collect(pool.children[:c.Workers])
	if err != nil {
		return s, err
	}
	return pool.gate.Summarise(pool.tallies[:c.Workers], used, func(ops uint64) error { return wl.Check(mem, c, ops) })
}

// ServeIfWorker returns at once, unless this process was started as a worker. Then it never does.
func ServeIfWorker(find func(name string) Workload) {
	setting := os.Getenv(workerVariable)
	if setting == "" {
		return
	}
	signal.Ignore(os.Interrupt) // Ctrl-C is for the leader, which finishes the sample
	runtime.GOMAXPROCS(2)       // one to work, one to notice the leader's end
	fmt.Fprintln(os.Stderr, "probe worker:", serve(setting, find))
	os.Exit(1)
}

func serve(setting string, find func(name string) Workload) error {
	var workers int
	if _, err := fmt.Sscanf(setting, "%d:", &workers); err != nil {
		return err
	}
	c, err := attach(setting[len(fmt.Sprint(workers))+1:], workers)
	if err != nil {
		return err
	}
	jobs := make(chan job)
	go func() {
		for dec := json.NewDecoder(os.Stdin); ; {
			var j job
			if dec.Decode(&j) != nil {
				os.Exit(0) // the leader is gone, however that came about
			}
			jobs <- j
		}
	}()
	for used := (harness.Usage{}); err == nil; {
		if err = json.NewEncoder(os.Stdout).Encode(used); err == nil {
			j := <-jobs
			used, err = c.work(j, find(j.Workload))
		}
	}
	return err
}

func (c crew) work(j job, wl Workload) (harness.Usage, error) {
	if len(j.CPUs) > 0 {
		if j.Cell.Pin != "" {
			j.CPUs = j.CPUs[j.ID%len(j.CPUs):][:1]
		}
		restore, err := affinity.ConfineProcess(j.CPUs)
		if err != nil {
			return harness.Usage{}, err
		}
		defer restore()
	}
	before := harness.ReadUsage()
	c.gate.Run(j.Cell, c.gate.NewWorker(j.Cell, j.ID, &c.tallies[j.ID]), func(w *harness.Worker) {
		wl.Loop(w, Env{c.arena[:wl.Size(j.Cell)], j.Cell, c.region})
	})
	return harness.ReadUsage().Sub(before), nil
}
