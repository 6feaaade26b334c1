package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

type sleeper struct {
	bubbled  bool
	deadline time.Time
	token    bool // as the real one's state, it holds at most one wake-up
	edge     explore.Edge
}

func (w *sleeper) init(bool)     {}
func (w *sleeper) Bubbled() bool { return false }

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

func (w *sleeper) Block(done <-chan struct{}) Reason { return w.Sleep(done, 0) }
