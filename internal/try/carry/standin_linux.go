package carry

import (
	"fmt"

	"golang.org/x/sys/unix"
)

const unixStandIn = `package unix

import "syscall"

const (
	EINTR          = syscall.EINTR
	SYS_NANOSLEEP  = syscall.SYS_NANOSLEEP
	SYS_MEMBARRIER = %d
)

func NsecToTimespec(ns int64) syscall.Timespec { return syscall.NsecToTimespec(ns) }

//go:uintptrescapes
func RawSyscall(trap, a, b, c uintptr) (r1, r2 uintptr, err syscall.Errno) { return syscall.RawSyscall(trap, a, b, c) }

//go:uintptrescapes
func Syscall(trap, a, b, c uintptr) (r1, r2 uintptr, err syscall.Errno) { return syscall.Syscall(trap, a, b, c) }

func Auxv() ([][2]uintptr, error) { return %#v, nil }
`

func systemStandIns(features bool) map[string][]byte {
	var vector [][2]uintptr
	if features {
		vector, _ = unix.Auxv() // without one, nothing optional runs
	}
	return map[string][]byte{standInDir + "unix/unix.go": fmt.Appendf(nil, unixStandIn, unix.SYS_MEMBARRIER, vector)}
}
