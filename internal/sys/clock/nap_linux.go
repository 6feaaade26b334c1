package clock

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Nap stops the calling thread for d of real time, and about 50 µs of timer slack. It
// reports whether this OS can. A signal, such as the runtime's to preempt, ends it early.
//
// To the runtime it is a busy wait that uses no CPU. time.Sleep would take a millisecond
// in an idle program, and after an ordinary system call the caller might have to
// queue behind every other goroutine.
func Nap(d time.Duration) bool {
	length := unix.NsecToTimespec(int64(d))
	_, _, errno := unix.RawSyscall(unix.SYS_NANOSLEEP, uintptr(unsafe.Pointer(&length)), 0, 0)
	return errno == 0 || errno == unix.EINTR
}
