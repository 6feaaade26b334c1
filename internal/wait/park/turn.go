package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A Turn is the time for which running goroutines may overtake the first sleeper of a
// line. That is where a lock's speed comes from, and its end is what bounds the waits.
//
// The holders keep the time, since the sleeper may have no CPU to do it on. They look
// at the clock only at every so many unlocks. The caller does the locking.
type Turn struct {
	start    clock.Watch
	length   time.Duration
	lastLook time.Duration // since start
	over     bool          // at the last look
	skips    uint32
	count    uint32        // of turns
	handOver time.Duration // how long one leaves the lock idle, as a moving average
}

const (
	// A lone sleeper may be overtaken for this long.
	maxTurn = 500 * time.Microsecond
	// MinTurn keeps the clock and the change of goroutine cheap, however long the line.
	MinTurn = 20 * time.Microsecond

	// The sleepers share this, less what the first has waited already. So a line goes
	// round in about half of it, and faster when it has been held up.
	cycle = 12 * time.Millisecond

	// But a turn lasts for so many hand-overs at least, which bounds what they cost. A line
	// of thousands waits long in any case, and there the share falls from 8% to 2.5%.
	fewestHandOvers, mostHandOvers, sleepersPerHandOver = 12, 40, 32
	// A slower one was waiting for a CPU, which a longer turn would not mend.
	slowestHandOver = 20 * time.Microsecond

	// An idle CPU takes 50 to 100 µs to take a woken goroutine over from its waker's. If
	// every turn were shorter than that, it would stay idle. So now and then one is long.
	longTurnEvery = 32

	// A look costs about 40 ns, which is half a percent of this.
	lookEvery = 8 * time.Microsecond
	// If the holds grow long between two looks, this many may pass unseen.
	maxSkips = 255
)

// Begin starts the turn of the first of so many sleepers, which has waited since the given start.
func (t *Turn) Begin(since clock.Watch, sleepers int, shortest time.Duration) {
	if t.over {
		const smoothing = 4
		took := min(t.start.Age()-t.lastLook, slowestHandOver)
		t.handOver += (took - t.handOver) / smoothing
	}
	share := (cycle - since.Age()) / time.Duration(sleepers)
	handOvers := min(fewestHandOvers+sleepers/sleepersPerHandOver, mostHandOvers)
	t.length = min(max(share, shortest, time.Duration(handOvers)*t.handOver), maxTurn)
	t.count++
	if t.count%longTurnEvery == 0 {
		t.length = maxTurn
	}
	t.start, t.lastLook, t.over = clock.Start(), 0, false
}

// A Look is what a holder learns from the clock as it unlocks.
type Look struct {
	Turns int           // that have passed; from 1 on, the first sleeper is to be handed the lock
	Skips uint32        // so many unlocks need not look
	Since time.Duration // the last look, or the turn's beginning
}

// Look reads the clock.
func (t *Turn) Look() Look {
	now := t.start.Age()
	since := now - t.lastLook
	switch {
	case since < lookEvery:
		t.skips = min(2*t.skips+1, maxSkips)
	case since > 4*lookEvery:
		t.skips = 0
	case since > 2*lookEvery:
		t.skips /= 2
	}
	const mostTurns = 1 << 16 // so that a product with the CPUs fits any int
	turns := int(min(now/t.length, mostTurns))
	t.lastLook, t.over = now, turns > 0
	return Look{Turns: turns, Skips: t.skips, Since: since}
}
