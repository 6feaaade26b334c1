package locktest

import (
	"runtime"
	"strings"
	"sync/atomic"
)

// Begin starts f, lets it get as far as it can, and returns a function that tells whether it has finished.
// It is synctest.Wait for those who wait for a lock, and so do not block durably.
func Begin(f func()) (finished func() bool) {
	var done atomic.Bool
	go func() {
		f()
		done.Store(true)
	}()
	Settle()
	return func() bool {
		Settle()
		return done.Load()
	}
}

// Settle returns once every goroutine of Begin has ended or sleeps. A dump stops the world, so it shows one instant.
func Settle() {
	for buf := make([]byte, 1<<16); ; runtime.Gosched() {
		n := runtime.Stack(buf, true)
		if n == len(buf) {
			buf = make([]byte, 2*n)
		} else if !anyAwake(string(buf[:n])) {
			return
		}
	}
}

func anyAwake(dump string) bool {
	_, others, _ := strings.Cut(dump, "\n\n") // the caller comes first
	for stack := range strings.SplitSeq(others, "\n\n") {
		_, state, _ := strings.Cut(stack, "[")
		isBlocked := strings.HasPrefix(state, "sync.") || strings.HasPrefix(state, "chan ") || strings.HasPrefix(state, "select")
		if strings.Contains(stack, "locktest.Begin") && !isBlocked {
			return true
		}
	}
	return false
}
