package harness

import (
	"errors"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spinwright/spinwright/internal/raw"
)

// YieldThread offers the CPU to another thread. A loop may do nothing else.
func YieldThread() {
	_, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0)
	// A raw system call has no stack check, and a signal to preempt nearly always arrives
	// inside it. Without this, such a loop holds up a collection for tens of seconds.
	raw.Checkpoint()
}

// SleepThread sleeps in the kernel, as C does. Go's own timers would round a
// millisecond up, and wake a second thread to pass the news on.
func SleepThread(d time.Duration) {
	// The request and the remainder must be apart. With one variable for both,
	// a sleep under qemu-user now and then never ended.
	request := syscall.NsecToTimespec(int64(d))
	var remainder syscall.Timespec
	for errors.Is(syscall.Nanosleep(&request, &remainder), syscall.EINTR) {
		request = remainder
	}
}

// threadTime returns how long the calling thread has run. That leaves out what a hypervisor has taken from it.
func threadTime() time.Duration {
	var t unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_THREAD_CPUTIME_ID, &t) // zero says that it is not known
	return time.Duration(t.Nano())
}
