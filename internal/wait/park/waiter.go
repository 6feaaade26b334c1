// Package park puts goroutines to sleep, and keeps them in queues. It knows no lock's state.
//
// Its callers may hide their synchronisation from the race detector, so whatever touches
// a field that goroutines share is marked go:norace.
package park

import "sync"

// A Waiter is one sleeping goroutine, with its lock's Data.
type Waiter[T any] struct {
	Data       T
	prev, next *Waiter[T]
	sleeper
}

// A Pool recycles Waiters. The zero value is ready.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a Waiter that anyone may wake, and that never blocks durably in a testing/synctest
// bubble. Its Data is as last left.
//
//go:norace
func (p *Pool[T]) Get() *Waiter[T] {
	if w, ok := p.pool.Get().(*Waiter[T]); ok {
		return w
	}
	return newWaiter[T](shared)
}

// GetDurable is Get if durable is false. Otherwise the Waiter's Sleep is as a receive from
// a channel of the caller's bubble: it blocks durably, and a Wake from outside is fatal.
func (p *Pool[T]) GetDurable(durable bool) *Waiter[T] {
	if durable {
		return newWaiter[T](ofBubble)
	}
	return p.Get()
}

// GetForLock is Get if the caller is in no bubble. Otherwise a Block that can be cancelled
// is durable, and yet anyone may wake it. bubble.go says how.
func (p *Pool[T]) GetForLock(bubbled bool) *Waiter[T] {
	if bubbled {
		return newWaiter[T](relayed)
	}
	return p.Get()
}

func newWaiter[T any](k kind) *Waiter[T] {
	w := new(Waiter[T])
	w.init(k)
	return w
}

// Put recycles w, which must be in no Queue. A late Wake is harmless only to
// users that check their own condition after every sleep.
//
//go:norace
func (p *Pool[T]) Put(w *Waiter[T]) {
	if w.kind == shared {
		p.pool.Put(w)
	}
}

// A kind is how a Waiter behaves in a bubble.
type kind uint8

const (
	shared kind = iota
	ofBubble
	relayed
)
