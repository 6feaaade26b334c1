// Package goid tells which goroutine is running. It is for the tags lockdebug and
// lockprofile alone: nothing else in the library may care.
package goid

import (
	"bytes"
	"runtime"
	"strconv"
)

// fromStack reads the number from the heading of a stack trace, which takes microseconds.
func fromStack() uint64 {
	var buf [32]byte
	heading := bytes.TrimPrefix(buf[:runtime.Stack(buf[:], false)], []byte("goroutine "))
	number, _, _ := bytes.Cut(heading, []byte(" "))
	id, _ := strconv.ParseUint(string(number), 10, 64) // it is always there
	return id
}
