//go:build unix

package harness

import (
	"syscall"
	"time"
)

// ReadUsage returns this process's usage so far.
func ReadUsage() Usage {
	var ru syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &ru)                                                    // zero is "not measured"
	return Usage{time.Duration(ru.Utime.Nano() + ru.Stime.Nano()), int64(ru.Nvcsw) + int64(ru.Nivcsw)} //nolint:unconvert // 32 bits on some platforms
}
