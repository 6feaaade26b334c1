package textbook

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

const spinBudget = 20 * time.Microsecond

// Spin polls one word with a fixed acquire and delay.
type Spin struct {
	word uint32
	pair raw.Pair
}

// Lock acquires l.
func (l *Spin) Lock() {
	a, d := l.pair.Acquire, l.pair.Delay
	if raw.Poll(a, d, &l.word, 1) {
		return
	}
	for watch := clock.Start(); raw.Parallel() && watch.Elapsed() < spinBudget; raw.Checkpoint() {
		if raw.Poll(a, d, &l.word, d.Polls()) {
			return
		}
	}
	for b := (delay.Backoff{}); !raw.Poll(a, d, &l.word, 1); {
		b.Wait()
	}
}

// Unlock releases l.
func (l *Spin) Unlock() { release(&l.word) }

func release(word *uint32) {
	if atomic.LoadUint32(word) == 0 {
		panic(Unlocked)
	}
	raw.StoreRelease32(word, 0)
}
