package textbook

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// pollLimit is how long a lock polls without gaps: a little more than sleeping and waking cost.
const pollLimit = 20 * time.Microsecond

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
	for watch := clock.Start(); spin.Parallel() && watch.Elapsed() < pollLimit; raw.Checkpoint() {
		if raw.Poll(a, d, &l.word, spin.Polls(d)) {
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
