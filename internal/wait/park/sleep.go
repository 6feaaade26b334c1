package park

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A sleeper is the part of a Waiter that the runtime puts to sleep. It can sleep in two places:
//
//   - On a channel, where a context can end the sleep too.
//   - On a semaphore, which makes the runtime count the wait as contention, and
//     charge it in the mutex profile to the stack that calls Wake.
type sleeper struct {
	state     atomic.Uint32
	kind      kind
	token     chan struct{} // nil until it is needed
	semaphore semaphore
	relay     *relay // if that is its kind
}

// A sleeper's states. Only the Wake that ends a sleep touches the place of that sleep.
const (
	awake       = iota
	woken       // the present sleep, or the next, is to end
	onChannel   // asleep there, or about to be
	onSemaphore // likewise
)

//go:norace
func (w *sleeper) init(k kind) {
	w.kind = k
	w.semaphore.init()
	if k != shared {
		w.token = make(chan struct{}, 1)
	}
	if k == relayed {
		w.relay = newRelay(w)
	}
}

// Wake ends the present Sleep or Block, or the next one. It never blocks.
//
//go:norace
func (w *sleeper) Wake() {
	switch w.state.Swap(woken) {
	case onSemaphore:
		w.semaphore.release()
	case onChannel:
		if w.kind == relayed {
			w.relay.wake()
		} else {
			w.token <- struct{}{}
		}
	}
}

// Sleep waits for Wake, or for done to be closed, and reports whether it was woken.
// It shows in the block profile only.
//
//go:norace
func (w *sleeper) Sleep(done <-chan struct{}) bool {
	if w.token == nil {
		if clock.Bubbled() { // a channel that was made here would be the bubble's
			return w.sleepWithoutChannel(done)
		}
		w.token = make(chan struct{}, 1)
	}
	if w.state.CompareAndSwap(awake, onChannel) && !w.receive(done) {
		if w.state.CompareAndSwap(onChannel, awake) {
			return false
		}
		<-w.token // a Wake came at the same moment, and is sending
	}
	w.state.Swap(awake) // unlike a store, this is ordered after every Wake that it absorbs
	return true
}

//go:norace
func (w *sleeper) receive(done <-chan struct{}) bool {
	if done == nil {
		<-w.token
		return true
	}
	select {
	case <-w.token:
		return true
	case <-done:
		return false
	}
}

// Block is Sleep for one that waits for a lock. If it cannot be cancelled, it shows in the
// mutex profile too. It may also return true for no reason.
//
//go:norace
func (w *sleeper) Block(done <-chan struct{}) bool {
	switch {
	case w.kind == relayed:
		return w.relay.block(done)
	case done != nil:
		return w.Sleep(done)
	}
	w.sleepOnSemaphore()
	return true
}

func (w *sleeper) sleepOnSemaphore() {
	if w.state.CompareAndSwap(awake, onSemaphore) {
		w.semaphore.acquire()
	}
	w.state.Swap(awake) // as in Sleep
}

// sleepWithoutChannel has a second goroutine watch done.
func (w *sleeper) sleepWithoutChannel(done <-chan struct{}) (wasWoken bool) {
	if !w.state.CompareAndSwap(awake, onSemaphore) {
		w.state.Swap(awake)
		return true
	}
	over, watched := make(chan struct{}), make(chan bool)
	go func() {
		select {
		case <-done:
			if w.state.CompareAndSwap(onSemaphore, awake) {
				w.semaphore.release()
				watched <- false
				return
			}
		case <-over:
		}
		watched <- true
	}()
	w.semaphore.acquire()
	close(over)
	if wasWoken = <-watched; wasWoken {
		w.state.Swap(awake)
	}
	return wasWoken
}
