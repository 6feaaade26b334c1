//go:build !linux

package harness

import "runtime"

// yieldThread blocks a locked thread while the scheduler hands its goroutine back.
func yieldThread() { runtime.Gosched() }
