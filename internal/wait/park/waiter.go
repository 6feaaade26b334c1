// Package park puts goroutines to sleep and keeps them in line. It knows nothing
// of lock policy. Sleeping is a channel wait, so it shows in the block profile.
package park

import (
	"sync"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A Waiter is one sleeping goroutine, with its lock's Data.
type Waiter[T any] struct {
	Data       T
	prev, next *Waiter[T]
	sleeper
}

// A Pool recycles Waiters. The zero value is ready.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a Waiter for the calling goroutine. Its Data is as last left.
func (p *Pool[T]) Get() *Waiter[T] {
	if clock.Bubbled() {
		return &Waiter[T]{sleeper: newSleeper(true)}
	}
	if w, ok := p.pool.Get().(*Waiter[T]); ok {
		return w
	}
	return &Waiter[T]{sleeper: newSleeper(false)}
}

// Put recycles w, which must be in no Queue. A late Wake is harmless only to
// users that check their own condition after every Sleep.
func (p *Pool[T]) Put(w *Waiter[T]) {
	if !w.bubbled {
		p.pool.Put(w)
	}
}

// A Reason is why Sleep returned.
type Reason uint8

// The reasons.
const (
	Woken Reason = iota
	Cancelled
	TimedOut
)
