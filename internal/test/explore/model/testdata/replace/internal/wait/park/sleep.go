package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// Nothing is cancelled or times out in the model.
type sleeper struct {
	state    uint32
	bubbled  bool
	deadline time.Time
}

const awake, woken = 0, 1

func (w *sleeper) init(bool)     {}
func (w *sleeper) Bubbled() bool { return false }

func (w *sleeper) Wake() {
	model.Store(&w.state, woken, model.SeqCst)
	model.Wake(&w.state)
}

func (w *sleeper) Sleep(<-chan struct{}, time.Duration) Reason {
	model.Sleep(&w.state, awake)
	model.Store(&w.state, awake, model.SeqCst)
	return Woken
}

func (w *sleeper) Block(done <-chan struct{}) Reason { return w.Sleep(done, 0) }
