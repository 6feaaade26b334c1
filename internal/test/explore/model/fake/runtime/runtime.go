// Package runtime is the part of package runtime that the library uses, in the model.
package runtime

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// GOARCH decides nothing that moves a line.
const GOARCH = "model"

// Gosched finds nobody else who wants the caller's CPU.
func Gosched() { model.Spend(100 * time.Nanosecond) }

// NumCPU is the machine's size.
func NumCPU() int { return model.CPUs() }

// GOMAXPROCS only reads the same.
func GOMAXPROCS(int) int { return model.CPUs() }

// SetMutexProfileFraction says that the profile is off.
func SetMutexProfileFraction(int) int { return 0 }
