package main

import (
	"syscall"
	"time"
)

func quickSystemCall() { _, _, _ = syscall.Syscall(syscall.SYS_GETPPID, 0, 0, 0) }

func blockThread(d time.Duration) {
	length := syscall.NsecToTimespec(int64(d))
	_ = syscall.Nanosleep(&length, nil) // a signal only makes it shorter
}
