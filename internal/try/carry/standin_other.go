//go:build !linux

package carry

// Package syscall loads kernel32.dll, which is the only one, from the system's folder too.
const windowsStandIn = `//go:build windows

package windows

import "syscall"

type LazyProc = syscall.LazyProc

func NewLazySystemDLL(name string) *syscall.LazyDLL { return syscall.NewLazyDLL(name) }
`

func systemStandIns(bool) map[string][]byte {
	return map[string][]byte{standInDir + "windows/windows.go": []byte(windowsStandIn)}
}
