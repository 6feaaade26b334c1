package shm

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
)

var errFault = errors.New("the region is truncated: part of its memory is gone")

// surviveFault calls f, and returns errFault if that touches a page past the end of the file.
func surviveFault(f func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		// Go names the address of a fault only if the system does, which qemu-user on arm64 does not.
		p := recover()
		if fault, ok := p.(runtime.Error); ok && strings.Contains(fault.Error(), "invalid memory address") {
			err = errFault
		} else if p != nil {
			panic(p)
		}
	}()
	f()
	return nil
}
