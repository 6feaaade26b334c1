package harness

import "syscall"

// YieldThread offers the CPU to another thread.
func YieldThread() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
