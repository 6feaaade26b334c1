package textbook

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// PostgreSQL's bounds on a sleep.
const minSleep, maxSleep = time.Millisecond, time.Second

// PostgreSQL's spinlock counts polls and not time, and these are its numbers.
// The budget rises fast where spinning pays, and falls slowly where it does not.
const (
	StartSpins         = 100
	minSpins, maxSpins = 10, 1000
	SpinsUp            = 100
	SpinsDown          = 1
)

// A Budget is how many polls PostgreSQL's spinlock makes between sleeps. The
// zero value is the starting budget.
type Budget struct{ offset atomic.Int32 }

// Spins returns the number of polls between sleeps.
func (b *Budget) Spins() int { return StartSpins + int(b.offset.Load()) }

// Learn adapts b after a wait has ended.
func (b *Budget) Learn(slept bool) {
	spins := b.Spins() + SpinsUp
	if slept {
		spins = b.Spins() - SpinsDown
	}
	if spins = min(max(spins, minSpins), maxSpins); spins != b.Spins() {
		b.offset.Store(int32(spins - StartSpins))
	}
}

// NextSleep returns how long to sleep after a sleep of last, which is zero at first.
func NextSleep(last time.Duration) time.Duration {
	if next := last + rand.N(last+1); last > 0 && next <= maxSleep {
		return next
	}
	return minSleep
}

// Acquire takes word after a first try has failed, and returns how often it slept.
func (b *Budget) Acquire(p raw.Pair, word *uint32) (sleeps uint64) {
	var sleep time.Duration
	for chunk := spin.Polls(p.Delay); ; clock.Sleep(sleep) {
		for left := b.Spins(); left > 0; left -= chunk {
			if raw.Poll(p.Acquire, p.Delay, word, min(left, chunk)) {
				b.Learn(sleep > 0)
				return sleeps
			}
			raw.Checkpoint()
		}
		sleep = NextSleep(sleep)
		sleeps++
	}
}

// Adaptive is PostgreSQL's spinlock, with the tuned acquire and delay. Its
// budget belongs to the lock, where PostgreSQL's belongs to the process.
type Adaptive struct {
	word   uint32
	budget Budget
}

// Lock acquires l.
func (l *Adaptive) Lock() {
	if atomic.SwapUint32(&l.word, 1) != 0 {
		l.budget.Acquire(knobs.Get().Pair, &l.word)
	}
}

// Unlock releases l.
func (l *Adaptive) Unlock() { release(&l.word) }
