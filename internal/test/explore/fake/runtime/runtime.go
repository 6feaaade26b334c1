// Package runtime is the part of package runtime that the library uses, under the explorer.
package runtime

import (
	"runtime"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// Error is the real one.
type Error = runtime.Error

// Gosched lets another thread run.
func Gosched() { explore.Yield() }

// NumCPU is the scenario's choice.
func NumCPU() int { return explore.Set().CPUs }

// SetMutexProfileFraction only reads the scenario's choice.
func SetMutexProfileFraction(int) int { return explore.Set().MutexProfile }

// KeepAlive does nothing, since nothing is unmapped here.
func KeepAlive[T any](*T) {}
