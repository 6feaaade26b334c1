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

// Read counts as a plain read of addr.
func Read(addr unsafe.Pointer) { runtime.RaceRead(addr) }

// ReadRange counts as a plain read of so many bytes.
func ReadRange(addr unsafe.Pointer, n int) { runtime.RaceReadRange(addr, n) }

// WriteRange counts as a plain write of so many bytes.
func WriteRange(addr unsafe.Pointer, n int) { runtime.RaceWriteRange(addr, n) }

// Disable hides the caller's synchronisation until Enable.
func Disable() { runtime.RaceDisable() }

// Enable undoes Disable.
func Enable() { runtime.RaceEnable() }
