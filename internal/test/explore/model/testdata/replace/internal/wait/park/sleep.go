package park

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// Nothing is cancelled in the model.
type sleeper struct {
	state uint32
	kind  kind
}

const awake, woken = 0, 1

func (w *sleeper) init(kind) {}

func RelaysInUse() bool { return false }

func (*sleeper) WakeInBubbleAt(time.Time) {}

func (w *sleeper) Wake() {
	model.Store(&w.state, woken, model.SeqCst)
	model.Wake(&w.state)
}

func (w *sleeper) Sleep(<-chan struct{}) bool {
	model.Sleep(&w.state, awake)
	model.Store(&w.state, awake, model.SeqCst)
	return true
}

func (w *sleeper) Block(done <-chan struct{}) bool { return w.Sleep(done) }
