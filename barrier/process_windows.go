package barrier

import (
	"syscall"

	"golang.org/x/sys/windows"
)

var flush = windows.NewLazySystemDLL("kernel32.dll").NewProc("FlushProcessWriteBuffers")

func registerProcessFence() bool { return flush.Find() == nil }

func processFence() bool {
	_, _, _ = syscall.SyscallN(flush.Addr()) // it has no result
	return true
}
