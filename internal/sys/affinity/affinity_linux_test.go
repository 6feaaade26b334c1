package affinity

import (
	"runtime"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// A filter on one thread stands in for a kernel with 4,096 possible CPUs, which refuses a smaller mask.
func TestOver1024PossibleCPUs(t *testing.T) {
	const number, size = 0, 24 // where a filter finds the system call's, and the mask's on a little-endian machine
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: number},
		{Code: unix.BPF_JMP | unix.BPF_JEQ, K: unix.SYS_SCHED_GETAFFINITY, Jf: 3},
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: size},
		{Code: unix.BPF_JMP | unix.BPF_JGE, K: 4096 / 8, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EINVAL)},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
	}
	runtime.LockOSThread() // for good, so that the thread ends with the test
	last := slices.Max(Allowed())
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
	if _, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program))); err != nil || errno != 0 || cpu.IsBigEndian {
		t.Skip("cannot filter system calls:", err, errno)
	}
	if unix.SchedGetaffinity(0, new(unix.CPUSet)) == nil {
		t.Fatal("the filter lets a small mask through")
	}
	if err := PinThread(last); err != nil || !slices.Equal(Allowed(), []int{last}) {
		t.Errorf("pinned to %d, it may use %v: %v", last, Allowed(), err)
	}
}
