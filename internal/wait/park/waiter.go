// Package park puts goroutines to sleep, keeps them in line, and times their
// turns. It knows no lock's state.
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
	bubbled := clock.Bubbled()
	if !bubbled {
		if w, ok := p.pool.Get().(*Waiter[T]); ok {
			return w
		}
	}
	w := new(Waiter[T])
	w.init(bubbled)
	return w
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
