//go:build race

// Package race speaks to the race detector, and costs nothing without it.
package race

import (
	"runtime"
	"unsafe"
)

// Enabled reports whether the race detector is built in.
const Enabled = true

// Acquire orders the caller after every Release on addr.
func Acquire(addr unsafe.Pointer) { runtime.RaceAcquire(addr) }

// Release orders the caller before every later Acquire on addr.
func Release(addr unsafe.Pointer) { runtime.RaceReleaseMerge(addr) }

// Disable hides the caller's synchronisation until Enable.
func Disable() { runtime.RaceDisable() }

// Enable undoes Disable.
func Enable() { runtime.RaceEnable() }
