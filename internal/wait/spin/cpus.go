package spin

import (
	"runtime"
	"sync/atomic"
)

// procs caches the number of goroutines that can run at once, because asking
// takes the scheduler's global lock.
var procs atomic.Int32

// Parallel reports whether another goroutine can run while this one spins.
func Parallel() bool { return CPUs() > 1 }

// CPUs returns the number of goroutines that can run at once.
func CPUs() int {
	if procs.Load() == 0 {
		RefreshParallel()
	}
	return int(procs.Load())
}

// RefreshParallel notices a change of GOMAXPROCS. The policy calls it when
// polling has failed or is ruled out, which is seldom enough.
func RefreshParallel() {
	if n := int32(min(runtime.GOMAXPROCS(0), runtime.NumCPU())); n != procs.Load() {
		procs.Store(n)
	}
}

var manyCPUs = runtime.NumCPU() > 1

// ParallelProcesses reports whether another process can run while this one spins.
// GOMAXPROCS has no say in that.
func ParallelProcesses() bool { return manyCPUs }
