// Package rand is the part of math/rand/v2 that the library uses, under the explorer.
package rand

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// IntN returns 0, or another number at the price of a preemption.
func IntN(n int) int { return explore.Deviate(n) }

// Uint32N is IntN.
func Uint32N(n uint32) uint32 { return uint32(explore.Deviate(int(n))) }

// N returns no jitter, since the length of a sleep decides nothing here.
func N(time.Duration) time.Duration { return 0 }
