//go:build !nofutex

package futex

import (
	"sync/atomic"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Not the private operations, which never reach another process.
const opWait, opWake = 0, 1

// Each sleeper takes a thread. Past this many, the rest poll.
const maxThreads = 128

var sleepers atomic.Int32

// Wait sleeps while *word is old, for at most timeout. It may return early.
func Wait(word *atomic.Uint32, old uint32, timeout time.Duration) {
	defer sleepers.Add(-1)
	if sleepers.Add(1) > maxThreads {
		poll(word, old, timeout)
		return
	}
	// On 32-bit Linux, this call and this Timespec both have the 32-bit time,
	// which is ample for a relative timeout. A kernel without the call gets polling.
	limit := unix.NsecToTimespec(int64(timeout))
	_, _, errno := unix.Syscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWait, uintptr(old), uintptr(unsafe.Pointer(&limit)), 0, 0)
	if errno == unix.ENOSYS {
		poll(word, old, timeout)
	}
}

// Wake wakes at most n of those who sleep on word.
func Wake(word *atomic.Uint32, n int) {
	_, _, _ = unix.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(word)), opWake, uintptr(n), 0, 0, 0) // sleepers time out
}
