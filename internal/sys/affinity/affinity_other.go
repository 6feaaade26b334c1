//go:build !linux

// Package affinity says where threads may run.
package affinity

import (
	"errors"
	"runtime"
)

// Supported reports whether this OS can pin threads.
const Supported = false

var errUnsupported = errors.New("probe cannot pin threads on " + runtime.GOOS)

// Allowed returns nil, for unknown.
func Allowed() []int { return nil }

// PinThread fails.
func PinThread(int) error { return errUnsupported }

// RestoreThread does nothing.
func RestoreThread([]int) {}

// Settle does nothing.
func Settle(func(cpu int) bool) {}

// ConfineProcess fails.
func ConfineProcess([]int) (restore func(), err error) { return nil, errUnsupported }
