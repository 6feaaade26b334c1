package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

type sleeper struct {
	kind  kind
	token bool // as the real one's state, it holds at most one wake-up
	edge  explore.Edge
}

func (w *sleeper) init(kind) {}

func RelaysInUse() bool { return false }

func (*sleeper) WakeInBubbleAt(time.Time) {}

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
func (w *sleeper) Sleep(done <-chan struct{}) bool {
	explore.Block(func() bool { return w.token || closed(done) }, 0)
	if !w.token || closed(done) && explore.Choose(2) == 1 {
		return false
	}
	w.token = false
	w.edge.Acquire()
	return true
}

func (w *sleeper) Block(done <-chan struct{}) bool { return w.Sleep(done) }
