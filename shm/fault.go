package shm

import (
	"errors"
	"runtime/debug"
)

var errFault = errors.New("the region is truncated: part of its memory is gone")

// surviveFault calls f, and returns errFault if that touches a page past the end of the file.
func surviveFault(f func()) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch p := recover().(type) {
		case nil:
		case interface{ Addr() uintptr }:
			err = errFault
		default:
			panic(p)
		}
	}()
	f()
	return nil
}
