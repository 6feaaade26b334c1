// Package rand is the part of math/rand/v2 that the library uses, seeded, in the model.
package rand

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// IntN returns a number below n.
func IntN(n int) int { return model.Random().IntN(n) }

// Uint32N returns a number below n.
func Uint32N(n uint32) uint32 { return model.Random().Uint32N(n) }

// Uint32 returns any number.
func Uint32() uint32 { return model.Random().Uint32() }

// N returns a time below d.
func N(d time.Duration) time.Duration { return time.Duration(model.Random().Int64N(int64(d))) }
