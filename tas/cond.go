package tas

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// Cond is sync.Cond with a wait that can be cancelled. It works with any sync.Locker.
// The zero value is ready once L is set. It must not be copied after first use.
//
// In a testing/synctest bubble, waiting blocks durably, and a signal from outside is fatal, as with sync.Cond.
//
// sync.Cond is as good where no wait needs a context, and a channel is simpler
// where the condition is that something has happened once.
type Cond struct {
	// L is held while the condition is read or changed.
	L sync.Locker

	self  atomic.Pointer[Cond] // set by the first use, and so shows a copy
	plain plainWaiters

	inLine uint32 // the line's length, for a look without the lock
	lock   Lock   // guards the line
	line   park.Queue[condState]
}

// The protocol of a Cond.
//
// Waiters that can be cancelled sleep in the line. Plain ones sleep in a sync.Cond, where a sleep
// takes half as long, and are counted, so that a signal knows where the oldest waiter is.
//
//  1. A waiter joins the line, or is counted, before it unlocks L. So whoever changes the
//     condition after that finds it.
//  2. A plain waiter is counted only once it has its place in the sync.Cond, and each signal
//     there is counted first. So each wakes somebody.
//  3. Whoever takes a waiter out of the line wakes it, exactly once.
//  4. A waiter that is cancelled takes itself out. If it is out already, it has been
//     signalled, and reports that. So no signal is lost.
type plainWaiters struct {
	arrived, signalled uint32 // both wrap round
	cond               sync.Cond
}

type condState struct {
	inLine bool
	behind uint32 // plain waiters that had arrived before it
}

type condWaiter = park.Waiter[condState]

var condWaiters park.Pool[condState]

// NewCond returns a Cond whose L is l.
func NewCond(l sync.Locker) *Cond { return &Cond{L: l} }

// Wait unlocks c.L, sleeps until Signal or Broadcast wakes it, and locks c.L again.
// The condition may have changed again by then, so call it in a loop.
func (c *Cond) Wait() {
	c.checkWait()
	c.plain.cond.Wait()
	race.Acquire(unsafe.Pointer(&c.plain.signalled)) // sync.Cond does not tell the detector of its edge
	c.L.Lock()
}

// An arrival is the sync.Cond's Locker, which that unlocks between taking a place and sleeping.
type arrival Cond

func (a *arrival) Unlock() {
	arrived := &a.plain.arrived
	switch a.L.(type) {
	case *sync.Mutex, *Lock: // nobody else can be here, which saves a locked instruction
		raw.Put32(arrived, atomic.LoadUint32(arrived)+1)
	default:
		atomic.AddUint32(arrived, 1)
	}
	a.L.Unlock()
}

func (*arrival) Lock() {}

// WaitContext is Wait, but gives up with ctx's error when ctx is done. Either way it returns
// with c.L held, and so it waits for c.L whatever ctx says. A call that returns an error has used
// up no signal: one that is signalled as it is cancelled returns nil.
func (c *Cond) WaitContext(ctx context.Context) error {
	done := ctx.Done()
	if done == nil {
		c.Wait()
		return nil
	}
	c.checkWait()
	if ctx.Err() != nil || !c.waitInLine(done) {
		return ctx.Err()
	}
	return nil
}

func (c *Cond) waitInLine(done <-chan struct{}) (signalled bool) {
	w := condWaiters.GetDurable(clock.Bubbled())
	c.lock.Lock()
	w.Data = condState{inLine: true, behind: atomic.LoadUint32(&c.plain.arrived)}
	c.line.PushBack(w)
	c.unlockLine()
	c.L.Unlock()

	signalled = w.Sleep(done)
	if !signalled && !c.withdraw(w) {
		w.Sleep(nil) // for the wake-up that is on its way
		signalled = true
	}
	condWaiters.Put(w)
	c.L.Lock()
	return signalled
}

// withdraw takes a cancelled waiter out of the line, unless a signal has.
func (c *Cond) withdraw(w *condWaiter) bool {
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
	if atomic.LoadUint32(&c.inLine) != 0 {
		c.signalOldest()
	} else if c.plain.takeOne() {
		c.plain.cond.Signal()
	}
}

func (c *Cond) signalOldest() {
	var woken park.Queue[condState]
	c.lock.Lock()
	first := c.line.Front()
	plainIsOlder := first == nil || int32(first.Data.behind-atomic.LoadUint32(&c.plain.signalled)) > 0
	wakePlain := plainIsOlder && c.plain.takeOne()
	if first != nil && !wakePlain {
		c.takeFirst(&woken)
	}
	c.unlockLine()
	if wakePlain {
		c.plain.cond.Signal()
	}
	woken.WakeAll()
}

// Broadcast wakes every goroutine that is waiting. The caller need not hold c.L.
func (c *Cond) Broadcast() {
	c.checkCopy()
	// The sync.Cond's own Broadcast might also wake one that is not counted yet.
	for range c.plain.take(math.MaxInt32) {
		c.plain.cond.Signal()
	}
	if atomic.LoadUint32(&c.inLine) == 0 {
		return
	}
	var woken park.Queue[condState]
	c.lock.Lock()
	for c.line.Len() > 0 {
		c.takeFirst(&woken)
	}
	c.unlockLine()
	woken.WakeAll()
}

func (p *plainWaiters) takeOne() bool { return p.take(1) == 1 }

// take counts at most so many as signalled, and returns how many.
func (p *plainWaiters) take(most uint32) uint32 {
	for {
		signalled := atomic.LoadUint32(&p.signalled)
		n := min(most, atomic.LoadUint32(&p.arrived)-signalled)
		if n == 0 || atomic.CompareAndSwapUint32(&p.signalled, signalled, signalled+n) {
			return n
		}
	}
}

func (c *Cond) takeFirst(woken *park.Queue[condState]) {
	w := c.line.Front()
	c.line.Remove(w)
	w.Data.inLine = false
	woken.PushBack(w)
}

func (c *Cond) unlockLine() {
	atomic.StoreUint32(&c.inLine, uint32(c.line.Len()))
	c.lock.Unlock()
}

func (c *Cond) checkWait() {
	if c.L == nil {
		panic("tas: Wait on a Cond whose L is nil")
	}
	c.checkCopy()
}

func (c *Cond) checkCopy() {
	if c.self.Load() != c {
		c.firstUse()
	}
}

func (c *Cond) firstUse() {
	if self := c.self.Load(); self != nil && self != c {
		panic("tas: a Cond was copied after its first use")
	}
	c.lock.Lock()
	defer c.lock.Unlock()
	if c.self.Load() == nil {
		c.plain.cond.L = (*arrival)(c)
		c.self.Store(c)
	}
}
