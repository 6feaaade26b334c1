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
	expected      int32
	ended         clock.Watch   // the last sync
	took          time.Duration // likewise
	skip, penalty int           // syncs that are not to gather: from now, and after the next failure
}

func (g *group) join() { g.joined.Add(1) }

// served is called when a sync has ended, before its waiters are woken.
func (g *group) served(took time.Duration) {
	g.expected = g.joined.Swap(0)
	g.ended, g.took = clock.Start(), took
}

// gather waits for the flushers that are expected back.
func (g *group) gather() {
	atFirst := g.joined.Load()
	patience := min(g.took/spin.GatherShare, spin.GatherLimit)
	if atFirst >= g.expected || g.ended.Age() >= patience {
		return
	}
	if g.skip > 0 {
		g.skip--
		return
	}
	for g.joined.Load() < g.expected && g.ended.Age() < patience {
		runtime.Gosched() // they have just been woken, and may be waiting for this CPU
	}
	mostCame := 2*(g.joined.Load()-atFirst) > g.expected-atFirst
	inTime := g.ended.Age() < g.took // beside goroutines that compute, a yield takes 10 ms
	if mostCame && inTime {
		g.penalty /= 2
		return
	}
	g.skip = g.penalty
	g.penalty = min(2*g.penalty+1, spin.GatherSkips)
}
