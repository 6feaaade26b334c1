package workload

import (
	"sync"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// shareable has the workloads that a worker process can be asked for, by name.
var shareable sync.Map

// Shared makes a variant that runs in every mode.
func Shared(question string, wl procs.Workload) runner.Variant {
	name := wl.Name
	wl.Name = question + "/" + name
	shareable.Store(wl.Name, wl)
	return runner.Variant{Name: name, New: wl.Trial, Sample: wl.Measure}
}

// ServeIfWorker must be called first by a program that measures in process mode.
// register builds its questions.
func ServeIfWorker(register func() []*runner.Question) {
	once := sync.OnceValue(register)
	procs.ServeIfWorker(func(name string) procs.Workload {
		once()
		found, _ := shareable.Load(name)
		wl, _ := found.(procs.Workload)
		return wl
	})
}

func as[T any](mem []byte) *T { return (*T)(unsafe.Pointer(&mem[:unsafe.Sizeof(*new(T))][0])) }

func sizeOf[T any](harness.Setup) int { return int(unsafe.Sizeof(*new(T))) }

// guardedVariant shares one lock word and its counter.
func guardedVariant(question, name string, loop guardedLoop) runner.Variant {
	return Shared(question, procs.Workload{
		Name: name, Size: sizeOf[guarded],
		Loop:  func(w *harness.Worker, env procs.Env) { loop(w, as[guarded](env.Mem), env) },
		Check: func(mem []byte, _ harness.Setup, ops uint64) error { return noneLost(as[guarded](mem).Count, ops) },
	})
}
