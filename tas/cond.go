package tas

import (
	"context"
	"math"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// Cond is sync.Cond with a wait that can be cancelled. It works with any sync.Locker.
// The zero value is ready once L is set. It must not be copied after first use.
//
// sync.Cond is as good where no wait needs a context, and a channel is simpler
// where the condition is that something has happened once.
type Cond struct {
	// L is held while the condition is read or changed.
	L sync.Locker

	// The protocol:
	//
	//  1. A waiter joins the line before it unlocks L. So whoever changes the condition after that finds it.
	//  2. Whoever takes a waiter out of the line wakes it, exactly once.
	//  3. A waiter that is cancelled takes itself out. If it is out already, it has been
	//     signalled, and reports that. So no signal is lost.
	waiting uint32 // the line's length, for a look without the lock
	lock    Lock   // guards the line
	line    park.Queue[condState]

	self atomic.Pointer[Cond] // shows a copy
}

type condState struct{ inLine bool }

var condWaiters park.Pool[condState]

// NewCond returns a Cond whose L is l.
func NewCond(l sync.Locker) *Cond { return &Cond{L: l} }

// Wait unlocks c.L, sleeps until Signal or Broadcast wakes it, and locks c.L again.
// The condition may have changed again by then, so call it in a loop.
func (c *Cond) Wait() { c.wait(nil) }

// WaitContext is Wait, but gives up with ctx's error when ctx is done. Either way it returns
// with c.L held, and so it waits for c.L whatever ctx says. A call that returns an error has used
// up no signal: one that is signalled as it is cancelled returns nil.
func (c *Cond) WaitContext(ctx context.Context) error {
	if ctx.Err() != nil || !c.wait(ctx.Done()) {
		return ctx.Err()
	}
	return nil
}

func (c *Cond) wait(done <-chan struct{}) (signalled bool) {
	if c.L == nil {
		panic("tas: Wait on a Cond whose L is nil")
	}
	c.checkCopy()
	w := condWaiters.Get()
	c.lock.Lock()
	w.Data.inLine = true
	c.line.PushBack(w)
	c.unlockLine()
	c.unlockL(w)

	signalled = w.Sleep(done, 0) == park.Woken
	if !signalled && !c.withdraw(w) {
		w.Sleep(nil, 0) // for the wake-up that is on its way
		signalled = true
	}
	condWaiters.Put(w)
	c.L.Lock()
	return signalled
}

// unlockL leaves nobody in the line if L was not held, and panics.
func (c *Cond) unlockL(w *park.Waiter[condState]) {
	unlocked := false
	defer func() {
		if !unlocked {
			c.withdraw(w)
		}
	}()
	c.L.Unlock()
	unlocked = true
}

// withdraw takes a cancelled waiter out of the line, unless a signal has.
func (c *Cond) withdraw(w *park.Waiter[condState]) bool {
	c.lock.Lock()
	defer c.unlockLine()
	if w.Data.inLine {
		c.line.Remove(w)
	}
	return w.Data.inLine
}

// Signal wakes the goroutine that has waited longest, if there is one. The caller need not hold c.L.
func (c *Cond) Signal() {
	c.checkCopy()
	if atomic.LoadUint32(&c.waiting) != 0 {
		c.wake(1)
	}
}

// Broadcast wakes every goroutine that is waiting. The caller need not hold c.L.
func (c *Cond) Broadcast() {
	c.checkCopy()
	if atomic.LoadUint32(&c.waiting) != 0 {
		c.wake(math.MaxInt)
	}
}

// wake wakes at most so many, once the line is unlocked.
func (c *Cond) wake(most int) {
	var woken park.Queue[condState]
	c.lock.Lock()
	for range min(most, c.line.Len()) {
		w := c.line.Front()
		c.line.Remove(w)
		w.Data.inLine = false
		woken.PushBack(w)
	}
	c.unlockLine()
	woken.WakeAll()
}

func (c *Cond) checkCopy() {
	if c.self.Load() != c {
		c.firstUse()
	}
}

func (c *Cond) firstUse() {
	c.self.CompareAndSwap(nil, c)
	if c.self.Load() != c {
		panic("tas: a Cond was copied after its first use")
	}
}

func (c *Cond) unlockLine() {
	raw.Put32(&c.waiting, uint32(c.line.Len()))
	c.lock.Unlock()
}
