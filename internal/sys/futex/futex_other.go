//go:build !linux || nofutex

package futex

import (
	"sync/atomic"
	"time"
)

// Wait sleeps while *word is old, for at most timeout. It may return early.
func Wait(word *atomic.Uint32, old uint32, timeout time.Duration) { poll(word, old, timeout) }

// Wake does nothing: sleepers notice the change themselves.
func Wake(*atomic.Uint32, int) {}
