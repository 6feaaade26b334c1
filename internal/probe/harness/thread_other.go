//go:build !linux

package harness

import (
	"runtime"
	"time"
)

// YieldThread blocks a locked thread while the scheduler hands its goroutine back.
func YieldThread() { runtime.Gosched() }

// SleepThread sleeps on Go's timers.
func SleepThread(d time.Duration) { time.Sleep(d) }

func threadTime() time.Duration { return 0 }
