// Package futex sleeps on a word that processes share. Linux has a system call
// for that. Elsewhere, and under the nofutex build tag, a sleeper polls.
package futex

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// All wakes every sleeper.
const All = 1<<31 - 1

// poll waits for the word to change, at growing intervals.
func poll(word *atomic.Uint32, old uint32, timeout time.Duration) {
	for nap := 20 * time.Microsecond; timeout > 0 && word.Load() == old; nap = min(2*nap, 2*time.Millisecond) {
		clock.Sleep(nap)
		timeout -= nap
	}
}
