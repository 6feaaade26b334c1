package park

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Hints tell those who find a lock held whether to spin. They are read without any
// locking, and a wrong hint costs only time.
type Hints struct {
	// Stalled is set from when a waiter has spun in vain until the next release. The
	// holder is then probably not running, and were thousands to spin in turn, it
	// would be tens of milliseconds before it did.
	Stalled atomic.Bool
	// Arriving counts the sleepers that have been handed the lock, and have not run yet.
	Arriving atomic.Int32

	waker atomic.Uintptr // the address of its stack, which stands in for the goroutine
}

// SetWaker records that the caller is about to wake a sleeper.
func (h *Hints) SetWaker() { h.waker.Store(route.Stack()) }

// CallerIsWaker reports whether the caller is probably the last one to have called SetWaker.
func (h *Hints) CallerIsWaker() bool {
	const near = 1024 // half of the smallest stack
	return h.waker.Load()-route.Stack()+near < 2*near
}

// Outlook says what a waiter can expect.
//
// Go queues a woken goroutine on its waker's CPU, to run as soon as the waker sleeps.
// So while the lock waits for one arrival, its waker should sleep and the others should
// spin: the CPU of one that slept would wait some 50 µs before it took the arrival over.
// Several arrivals are taken over at once, and need every CPU.
func (h *Hints) Outlook() spin.Sight {
	arriving := h.Arriving.Load()
	switch {
	case h.Stalled.Load(), arriving > 1, arriving == 1 && h.CallerIsWaker():
		return spin.Hopeless
	case arriving == 1:
		return spin.ChangingHands
	}
	return spin.Held
}
