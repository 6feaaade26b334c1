package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/workload"
)

// must ends a worker process, which fails the run.
func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// tally is two counts that must agree in the end, and a mark of damage.
type tally struct{ a, b, damaged uint64 }

func sharedTally(name string, loop func(*harness.Worker, *tally, procs.Env)) procs.Workload {
	view := func(mem []byte) *tally { return (*tally)(unsafe.Pointer(&mem[0])) }
	return procs.Workload{
		Name: name, Size: func(harness.Setup) int { return int(unsafe.Sizeof(tally{})) },
		Loop: func(w *harness.Worker, env procs.Env) { loop(w, view(env.Mem), env) },
		Check: func(mem []byte, _ harness.Setup, _ uint64) error {
			if t := view(mem); t.a != t.b || t.damaged != 0 {
				return fmt.Errorf("the counts disagree: %+v", *t)
			}
			return nil
		},
	}
}

func rwMutexLoop(w *harness.Worker, t *tally, env procs.Env) {
	m, every := must(env.Region.RWMutex("rw")), env.Param()
	for i, countdown := 0, 1+w.ID()*617%every; w.More(i); i++ {
		if countdown--; countdown == 0 {
			must(m.Lock())
			t.a++
			t.b++
			check(m.Unlock())
			countdown = every
		} else {
			if must(m.RLock()); t.a != t.b {
				t.damaged = 1
			}
			check(m.RUnlock())
		}
		w.Think()
	}
}

// transfer has worker 0 send and worker 1 receive. Only sends count as operations.
func transfer(w *harness.Worker, t *tally, send func([]byte) error, end func() error, receive func([]byte) error) {
	msg, n := make([]byte, 64), uint64(0)
	if w.ID() == 0 {
		for i := 0; w.More(i); i, n = i+1, n+1 {
			check(send(msg))
		}
		t.a = n
		check(end())
		return
	}
	for err := receive(msg); !errors.Is(err, io.EOF); err = receive(msg) {
		check(err)
		n++
	}
	t.b = n
}

func queueLoop(w *harness.Worker, t *tally, env procs.Env) {
	const size = 16 << 10
	ctx := context.Background()
	if w.ID() == 0 {
		s := must(env.Region.Sender("queue", size))
		transfer(w, t, func(msg []byte) error { return s.Send(ctx, msg) }, s.Close, nil)
		return
	}
	r := must(env.Region.Receiver("queue", size))
	defer r.Close()
	transfer(w, t, nil, nil, func(buf []byte) error { _, err := r.Receive(ctx, buf); return err })
}

const pipeVariable = "PEERS_PIPE"

// pipeLoop makes one blocking system call for each message, with nothing of package os in between.
func pipeLoop(w *harness.Worker, t *tally, _ procs.Env) {
	fd := must(syscall.Open(os.Getenv(pipeVariable), []int{syscall.O_WRONLY, syscall.O_RDONLY}[w.ID()], 0))
	if w.ID() == 1 {
		defer syscall.Close(fd)
	}
	transfer(w, t,
		func(msg []byte) error { _, err := syscall.Write(fd, msg); return err },
		func() error { return syscall.Close(fd) },
		func(buf []byte) error {
			if n, err := syscall.Read(fd, buf); n != 0 {
				return err
			}
			return io.EOF
		})
}

func shmRaces() []race {
	workers := []int{1, 2, 16}
	queue := question("queue", "64-byte messages through a 16 KB queue, against a pipe", harness.Process, []int{2}, noWork,
		workload.Shared("queue", sharedTally("shm", queueLoop)), workload.Shared("queue", sharedTally("pipe", pipeLoop)))
	for i, v := range queue.Variants {
		queue.Variants[i].Sample = func(c harness.Setup) (harness.Sample, error) {
			if path := filepath.Join(scratch, "pipe"); os.Getenv(pipeVariable) != path {
				if err := errors.Join(syscall.Mkfifo(path, 0o600), os.Setenv(pipeVariable, path)); err != nil {
					return harness.Sample{}, err
				}
			}
			return v.Sample(c)
		}
	}
	ours := builtin("shm", "spin-futex")
	ours.Name = "shm.Mutex"
	races := []race{
		question("shm-mutex", "shm.Mutex against glibc's robust process-shared mutex", harness.Process, workers, someWork, ours, inC("glibc-robust")),
		question("shm-rwmutex", "shm.RWMutex against glibc's process-shared rwlock", harness.Process, workers, someWork,
			workload.Shared("peers", sharedTally("shm.RWMutex", rwMutexLoop)), inC("glibc-rwlock"),
		).with("write-every=1", "write-every=10", "write-every=1000"),
		question("shm-hold", "shm.Mutex with work inside it", harness.Process, workers, []time.Duration{100 * time.Nanosecond, time.Microsecond}, ours, inC("glibc-robust")).
			holding(200 * time.Nanosecond),
		queue,
	}
	for _, r := range races {
		r.Setup = 2 * time.Millisecond
		// A Go process that has just woken runs its monitor thread every 20 µs, for over a millisecond.
		r.Slice = func(harness.Cell) time.Duration { return 50 * time.Millisecond }
	}
	return races
}
