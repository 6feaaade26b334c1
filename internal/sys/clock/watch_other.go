//go:build !windows

package clock

import (
	"syscall"
	"time"
)

var origin = time.Now()

// A Watch measures the real time since Start, to the clock's resolution.
type Watch struct {
	start time.Duration
	wall  bool // started in a bubble
}

// Start starts a Watch.
func Start() Watch {
	now := time.Now()
	if IsBubbled(now) {
		// The wall clock is truncated to microseconds; never report too much.
		return Watch{wallClock() + time.Microsecond, true}
	}
	return Watch{start: now.Sub(origin)}
}

// Elapsed returns the time since Start. Any goroutine may call it, but if the
// Watch was started outside a bubble and is read inside one, the result is meaningless: see Age.
func (w Watch) Elapsed() time.Duration {
	if w.wall {
		return wallClock() - w.start
	}
	return time.Since(origin) - w.start
}

// Uptime returns the real time since the program began. It is the cheapest reading there is, and so
// tells a bubble only by its clock's being in the past. In one that has slept beyond today, it follows that clock.
func Uptime() time.Duration {
	if d := time.Since(origin); d >= 0 {
		return d
	}
	return wallClock() - time.Duration(origin.UnixNano())
}

func wallClock() time.Duration {
	var tv syscall.Timeval
	_ = syscall.Gettimeofday(&tv) // fails only for a bad address
	return time.Duration(tv.Sec)*time.Second + time.Duration(tv.Usec)*time.Microsecond
}
