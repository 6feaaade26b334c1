// Package runtime is the part of package runtime that the library uses, under the explorer.
package runtime

import "github.com/spinwright/spinwright/internal/test/explore"

// Gosched lets another thread run.
func Gosched() { explore.Yield() }

// NumCPU is the scenario's choice.
func NumCPU() int { return explore.Set().CPUs }

// SetMutexProfileFraction only reads the scenario's choice.
func SetMutexProfileFraction(int) int { return explore.Set().MutexProfile }
