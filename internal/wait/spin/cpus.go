package spin

import (
	"runtime"
	"sync/atomic"
)

// procs caches the number of goroutines that can run at once, because asking
// takes the scheduler's global lock.
var procs atomic.Int32

// Parallel reports whether another goroutine can run while this one spins.
func Parallel() bool {
	if procs.Load() == 0 {
		RefreshParallel()
	}
	return procs.Load() > 1
}

// RefreshParallel notices a change of GOMAXPROCS. Waiters call it when they are
// about to sleep, where its cost does not matter.
func RefreshParallel() {
	if n := int32(min(runtime.GOMAXPROCS(0), runtime.NumCPU())); n != procs.Load() {
		procs.Store(n)
	}
}

var manyCPUs = runtime.NumCPU() > 1

// ParallelProcesses reports whether another process can run while this one spins.
// GOMAXPROCS has no say in that.
func ParallelProcesses() bool { return manyCPUs }
