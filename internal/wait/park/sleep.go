package park

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A sleeper is the part of a Waiter that the runtime puts to sleep. It can sleep in two places:
//
//   - On a channel, where a timer or a context can end the sleep too.
//   - On a sync.RWMutex, which makes the runtime count the wait as contention, and
//     charge it in the mutex profile to the stack that calls Wake. The sleeper keeps
//     a read lock, and sleeps by asking for the write lock; Wake gives the read lock
//     up. Unlike a sync.Mutex, this does not spin first, and never makes Wake yield.
type sleeper struct {
	state atomic.Uint32

	token chan struct{}
	timer *clock.Timer

	semaphore sync.RWMutex
	deadline  time.Time // at which a Block ends, or zero; see Alarm

	// A channel made in a testing/synctest bubble must not be touched from outside
	// it. So a bubbled Waiter is never pooled, and is woken as bubble.go says.
	bubbled bool
	bubble  string
}

// A sleeper's states. Only the Wake that ends a sleep touches the place of that sleep.
const (
	awake       = iota
	woken       // the present sleep, or the next, is to end
	onChannel   // asleep there, or about to be
	onSemaphore // likewise
)

func (w *sleeper) init(bubbled bool) {
	w.semaphore.RLock()
	if w.bubbled = bubbled; bubbled {
		w.bubble, w.token = bubbleID(), make(chan struct{}, 1)
	}
}

// Bubbled reports whether w belongs to a testing/synctest bubble.
func (w *sleeper) Bubbled() bool { return w.bubbled }

// Wake ends the present Sleep or Block, or the next one. It never blocks.
func (w *sleeper) Wake() {
	if w.bubbled {
		w.wakeInBubble()
		return
	}
	switch w.state.Swap(woken) {
	case onChannel:
		w.token <- struct{}{}
	case onSemaphore:
		w.semaphore.RUnlock()
	}
}

// Sleep waits for Wake, for done to be closed, or for a positive timeout to pass.
// It shows in the block profile only.
func (w *sleeper) Sleep(done <-chan struct{}, timeout time.Duration) Reason {
	if w.bubbled {
		return w.sleepInBubble(done, timeout)
	}
	if w.token == nil {
		w.token = make(chan struct{}, 1)
	}
	if w.state.CompareAndSwap(awake, onChannel) {
		if reason := w.receive(done, timeout); reason != Woken {
			if w.state.CompareAndSwap(onChannel, awake) {
				return reason
			}
			<-w.token // a Wake came at the same moment, and is sending
		}
	}
	w.state.Swap(awake) // unlike a store, this is ordered after every Wake that it absorbs
	return Woken
}

func (w *sleeper) receive(done <-chan struct{}, timeout time.Duration) Reason {
	var expired <-chan time.Time
	if timeout > 0 {
		if w.timer == nil {
			w.timer = clock.NewTimer(timeout)
		} else {
			w.timer.Reset(timeout)
		}
		defer w.timer.Stop()
		expired = w.timer.C
	} else if done == nil {
		<-w.token
		return Woken
	}
	select {
	case <-w.token:
		return Woken
	case <-done:
		return Cancelled
	case <-expired:
		return TimedOut
	}
}

// Block is Sleep for one that waits for a lock, and has no timer of its own outside a
// bubble. If it cannot be cancelled, it shows in the mutex profile too.
func (w *sleeper) Block(done <-chan struct{}) Reason {
	if w.bubbled { // a wait for a mutex would hold the bubble's clock still
		return w.blockInBubble(done)
	}
	if done != nil {
		return w.Sleep(done, 0)
	}
	if w.state.CompareAndSwap(awake, onSemaphore) {
		w.semaphore.Lock()
		w.semaphore.Unlock() //nolint:staticcheck // only the waiting was wanted
		w.semaphore.RLock()
	}
	w.state.Swap(awake) // as in Sleep
	return Woken
}
