//go:build !linux

package harness

import "runtime"

// YieldThread blocks a locked thread while the scheduler hands its goroutine back.
func YieldThread() { runtime.Gosched() }
