package procs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

// ErrEmulated says that the kernel cannot start the program that is running.
var ErrEmulated = errors.New("process mode starts copies of this program, and the kernel cannot run those outside the emulator: " +
	"register the emulator with binfmt_misc, or use --mode thread")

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
		if err := cmd.Start(); errors.Is(err, syscall.ENOEXEC) {
			return ErrEmulated
		} else if err != nil {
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
func (wl Workload) Measure(c harness.Setup) (s harness.Sample, err error) {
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
	mem := pool.state(wl, c)
	if clear(mem); wl.Init != nil {
		wl.Init(mem, c)
	}
	pool.gate.Reset(c)
	watch := clock.Start()
	for id, child := range pool.children[:c.Workers] {
		if err := json.NewEncoder(child.jobs).Encode(job{wl.Name, c, id}); err != nil {
			return s, fmt.Errorf("a worker process ended: %w", err)
		}
	}
	used, err := collect(pool.children[:c.Workers])
	if err != nil {
		return s, err
	}
	return pool.gate.Summarise(pool.tallies[:c.Workers], used, watch.Elapsed(), func(ops uint64) error { return wl.Check(mem, c, ops) })
}
