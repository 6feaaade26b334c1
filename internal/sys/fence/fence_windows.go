package fence

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var flush = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushProcessWriteBuffers")

func register() bool { return flush.Find() == nil }

func interruptAll() bool {
	_, _, _ = syscall.SyscallN(flush.Addr()) // it has no result
	return true
}
