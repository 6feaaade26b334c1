package clock

import (
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

// The time package ticks as slowly as every 15 ms on Windows.
var (
	kernel32 = windows.NewLazySystemDLL("kernel32.dll")
	counter  = kernel32.NewProc("QueryPerformanceCounter")
	perTick  = sync.OnceValue(func() float64 {
		return float64(time.Second) / float64(query(kernel32.NewProc("QueryPerformanceFrequency")))
	})
)

func query(p *windows.LazyProc) (v int64) {
	_, _, _ = syscall.SyscallN(p.Addr(), uintptr(unsafe.Pointer(&v))) // cannot fail
	return v
}

// A Watch measures the real time since Start, to the clock's resolution.
type Watch struct{ start int64 }

// Start starts a Watch. It counts from the next tick, so as never to report too much.
func Start() Watch { return Watch{query(counter) + 1} }

// Elapsed returns the time since Start.
func (w Watch) Elapsed() time.Duration {
	return time.Duration(float64(query(counter)-w.start) * perTick())
}

// Uptime returns the real time since some moment. It is the cheapest reading there is.
func Uptime() time.Duration { return Watch{}.Elapsed() }
