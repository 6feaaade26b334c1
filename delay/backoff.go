package delay

import (
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

const (
	// The spins are budgeted in time, since one PAUSE costs 10 cycles on one CPU and 140 on another.
	firstSpin = 64 * time.Nanosecond // about one transfer of a cache line
	spinSteps = 8                    // which add up to 16 µs, about what sleeping and waking cost

	yields = 8 // after the spins

	firstSleep = 16 * time.Microsecond
	sleepSteps = 6 // up to about a millisecond
)

// Backoff paces one goroutine's retries. The zero value is ready.
type Backoff struct {
	step uint8
}

// Spin busy-waits, twice as long as the time before, and never sleeps. Once
// about 16 µs are spent it returns false without waiting, as it always does with
// one usable CPU, where spinning only delays the goroutine that is waited for.
func (b *Backoff) Spin() bool {
	if b.step >= spinSteps || !spin.Parallel() {
		b.step = max(b.step, spinSteps)
		return false
	}
	spin.Pause(firstSpin << b.step)
	b.step++
	return true
}

// Wait spins while [Backoff.Spin] would, then yields the processor a few times,
// and from then on sleeps, for a time that grows to about a millisecond.
func (b *Backoff) Wait() {
	if b.Spin() {
		return
	}
	if sleeps := int(b.step) - spinSteps - yields; sleeps < 0 {
		runtime.Gosched()
	} else {
		spin.RefreshParallel()
		d := firstSleep << sleeps
		clock.Sleep(d/2 + rand.N(d/2)) // jitter keeps waiters from waking in step
	}
	b.step = min(b.step+1, spinSteps+yields+sleepSteps)
}

// Reset returns to the shortest wait.
func (b *Backoff) Reset() { b.step = 0 }
