package workload

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

func shmQuestion() *runner.Question {
	return &runner.Question{
		Name: "shm", About: "how a process waits for a lock: on a timer, by spinning and then a futex, or on a futex at once",
		Modes: runner.Axis[string]{{harness.Process}}, Workers: upToEightfold, Thinks: someThought, Control: "spin-futex", Slice: sleepersSlice,
		Variants: []runner.Variant{
			guardedVariant("shm", "timer", pgLoopInGo(knobs.Defaults().Pair)),
			guardedVariant("shm", "spin-futex", mutexLoop),
			guardedVariant("shm", "futex", futexLoop),
		},
	}
}

// mutexLoop measures shm.Mutex.
func mutexLoop(w *harness.Worker, g *guarded, env procs.Env) {
	m, err := env.Region.Mutex("mutex")
	for i := 0; err == nil && w.More(i); i++ {
		if _, err = m.Lock(); err == nil {
			g.Count++
			w.Hold()
			err = m.Unlock()
		}
		w.Think()
	}
	if err != nil {
		panic(err) // ends this worker process, which fails the run
	}
}

// futexLoop measures the classic lock of three states.
func futexLoop(w *harness.Worker, g *guarded, _ procs.Env) {
	const free, held, contended = 0, 1, 2
	word := (*atomic.Uint32)(unsafe.Pointer(&g.Word))
	for i := 0; w.More(i); i++ {
		if !word.CompareAndSwap(free, held) {
			for word.Swap(contended) != free {
				futex.Wait(word, contended, time.Second)
			}
		}
		g.Count++
		w.Hold()
		if word.Swap(free) == contended {
			futex.Wake(word, 1)
		}
		w.Think()
	}
}
