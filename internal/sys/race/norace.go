//go:build !race

// Package race speaks to the race detector, and costs nothing without it.
package race

import "unsafe"

// Enabled reports whether the race detector is built in.
const Enabled = false

// Acquire does nothing.
func Acquire(unsafe.Pointer) {}

// Release does nothing.
func Release(unsafe.Pointer) {}

// Read does nothing.
func Read(unsafe.Pointer) {}

// ReadRange does nothing.
func ReadRange(unsafe.Pointer, int) {}

// WriteRange does nothing.
func WriteRange(unsafe.Pointer, int) {}

// Disable does nothing.
func Disable() {}

// Enable does nothing.
func Enable() {}
