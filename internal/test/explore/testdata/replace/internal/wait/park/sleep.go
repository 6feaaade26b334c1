package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

type sleeper struct {
	bubbled bool
	token   bool // as the real one's channel, it holds at most one wake-up
	edge    explore.Edge
}

func newSleeper(bool) sleeper { return sleeper{} }

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func (w *sleeper) Wake() {
	explore.Step()
	if !w.token {
		w.token = true
		w.edge.Release()
	}
}

// Where both are ready, a select may take either.
func (w *sleeper) Sleep(done <-chan struct{}, timeout time.Duration) Reason {
	switch {
	case !explore.Block(func() bool { return w.token || closed(done) }, timeout):
		return TimedOut
	case !w.token || closed(done) && explore.Choose(2) == 1:
		return Cancelled
	}
	w.token = false
	w.edge.Acquire()
	return Woken
}

type Gate = *gate

type gate struct {
	taken bool
	edge  explore.Edge
}

func NewGate() Gate { return new(gate) }

func (g *gate) Enter(done, alsoDone <-chan struct{}) bool {
	cancelled := func() bool { return closed(done) || closed(alsoDone) }
	explore.Block(func() bool { return !g.taken || cancelled() }, 0)
	if g.taken || cancelled() && explore.Choose(2) == 1 {
		return false
	}
	g.taken = true
	g.edge.Acquire()
	return true
}

func (g *gate) Leave() {
	g.edge.Release()
	g.taken = false
}
