package rcu

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// An event happens once, and one goroutine waits for it. A channel would do, but
// for a bubble of testing/synctest: closing one of its channels from outside is fatal.
//
// Each side stores its own field and then loads the other's, so at least one sees the other.
type event struct {
	happened atomic.Bool
	waiter   atomic.Pointer[park.Waiter[struct{}]]
}

var waiters park.Pool[struct{}]

func (e *event) set() {
	e.happened.Store(true)
	race.Disable()
	if w := e.waiter.Load(); w != nil {
		w.Wake()
	}
	race.Enable()
}

func (e *event) wait() {
	if e.happened.Load() {
		return
	}
	var never chan struct{}
	bubbled := clock.Bubbled()
	if bubbled {
		never = make(chan struct{}) // only a wait that can be cancelled is durable
	}
	race.Disable()
	w := waiters.GetForLock(bubbled)
	e.waiter.Store(w)
	for !e.happened.Load() {
		w.Block(never)
	}
	waiters.Put(w)
	race.Enable()
	e.happened.Load() // the others were hidden from the race detector
}
