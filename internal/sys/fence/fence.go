// Package fence makes every thread of the process run a full memory fence.
package fence

import (
	"runtime"
	"sync"
)

// Available reports whether the OS offers Process. The first call registers the
// process with the kernel, which takes up to 20 ms.
var Available = sync.OnceValue(register)

// Process interrupts the other running threads, and reports whether it could. It takes microseconds.
func Process() bool { return Available() && interruptAll() }

// StopTheWorld does what Process does on any OS, at many times the cost.
//
//go:noinline
func StopTheWorld() { runtime.ReadMemStats(new(runtime.MemStats)) }
