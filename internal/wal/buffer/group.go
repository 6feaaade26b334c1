package buffer

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A group is the flushers that one sync serves.
//
// Those whom a sync has served often come straight back with new records. If the next sync began
// at once it would miss them, and the flushers would fall into two halves that take turns, at
// twice the syncs. So a leader first waits, briefly, until as many have joined as were waiting when
// the last sync ended. A lone flusher never waits. Where waiting does not pay, leaders seldom try it.
//
// All of this decides only when a sync begins.
type group struct {
	joined atomic.Int32 // since the last sync ended

	// These are under the sync lock.
	expected  int32
	ended     clock.Watch   // the last sync
	took      time.Duration // likewise
	gathering spin.Backoff
}

// How long a leader waits for the flushers of the last sync.
const (
	// Half of that sync's time. Waiting pays up to the whole, since one who misses a
	// sync waits for another; but it is lost for all if nobody comes.
	gatherShare = 2
	// Enough to wake and run a thousand of them. It bounds the CPU that waiting takes on a slow disk.
	gatherLimit = time.Millisecond
)

func (g *group) join() { g.joined.Add(1) }

// served is called when a sync has ended, before its waiters are woken.
func (g *group) served(took time.Duration) {
	g.expected = g.joined.Swap(0)
	g.ended, g.took = clock.Start(), took
}

// gather waits for the flushers that are expected back.
func (g *group) gather() {
	atFirst := g.joined.Load()
	patience := min(g.took/gatherShare, gatherLimit)
	if atFirst >= g.expected || g.ended.Age() >= patience {
		return
	}
	began := spin.Now()
	if g.gathering.Resting(began) {
		return
	}
	for g.joined.Load() < g.expected && g.ended.Age() < patience {
		runtime.Gosched() // they have just been woken, and may be waiting for this CPU
	}
	mostCame := 2*(g.joined.Load()-atFirst) > g.expected-atFirst
	inTime := g.ended.Age() < g.took // beside goroutines that compute, a yield takes 10 ms
	if mostCame && inTime {
		g.gathering.Pay()
	} else {
		now := spin.Now()
		g.gathering.Fail(began, now, max(now-began, g.took))
	}
}
