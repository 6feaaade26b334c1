package queue

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/pointers"
)

// The errors of a queue.
var (
	// ErrFull comes from TrySend.
	ErrFull = errors.New("queue: full")
	// ErrEmpty comes from TryReceive.
	ErrEmpty = errors.New("queue: empty")
	// ErrClosed comes from a send after Close, and from a receive once a closed queue is drained.
	ErrClosed = errors.New("queue: closed")
)

// Bounded is a first-in, first-out queue of a fixed capacity, with any number of goroutines
// at each end. Make one with [NewBounded]. It must not be copied.
//
// Every item whose send succeeded is received exactly once, and no other is. A send is ordered
// before the receive of its item, as on a channel. A call that must wait spins briefly, and
// then sleeps. Sleepers are woken in order. If one then loses to a goroutine that was running,
// the next item or slot is kept for it, so nobody starves.
//
// A call whose context is done already moves nothing, and returns the context's error.
type Bounded[T any] struct {
	slots         []T  // a ring; end.go has the protocol
	hasPointers   bool // so a slot must be cleared, which moves its cache line once more
	send, receive end
}

// maxCapacity keeps the difference of two 32-bit counts within an int on every platform.
const maxCapacity = 1 << 30

// NewBounded returns an empty queue with room for so many items. It panics unless that is from 1 to 2³⁰.
func NewBounded[T any](capacity int) *Bounded[T] {
	if capacity < 1 || capacity > maxCapacity {
		panic(fmt.Sprintf("queue: NewBounded needs a capacity from 1 to %d, and got %d", maxCapacity, capacity))
	}
	_, pointer := pointers.Find(reflect.TypeFor[T]())
	q := &Bounded[T]{slots: make([]T, capacity), hasPointers: pointer != nil}
	size := int(unsafe.Sizeof(q.slots[0]))
	ring := unsafe.Slice((*byte)(unsafe.Pointer(&q.slots[0])), capacity*size)
	q.send.fixed = fixed{other: &q.receive, capacity: capacity, ring: ring, slotSize: size, sends: true}
	q.receive.fixed = fixed{other: &q.send, capacity: capacity, ring: ring, slotSize: size}
	return q
}

// Send adds an item, and waits for room if it must. If it returns ctx's error or
// [ErrClosed], the item is not in the queue.
func (q *Bounded[T]) Send(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	e := &q.send
	e.lock.Lock()
	if !e.ready() {
		return e.wait(ctx, func() { q.put(item) })
	}
	q.put(item)
	return nil
}

// TrySend is Send, but returns [ErrFull] and does not wait for room. Room that is being
// kept for a send which has waited does not count.
func (q *Bounded[T]) TrySend(item T) error {
	e := &q.send
	e.lock.Lock()
	if !e.ready() {
		return e.refuse(ErrFull)
	}
	q.put(item)
	return nil
}

// SendBatch adds the items in order, as many at a time as there is room for. Other senders'
// items may come between. It returns how many it added, which is all of them unless there is an error.
func (q *Bounded[T]) SendBatch(ctx context.Context, items []T) (n int, err error) {
	e := &q.send
	for {
		if err := ctx.Err(); err != nil {
			return n, err
		}
		e.lock.Lock()
		if len(items) == 0 {
			return 0, e.refuse(nil)
		}
		if e.readyFor(len(items) - n) {
			n += q.putSome(items[n:])
		} else {
			err = e.wait(ctx, func() { n += q.putSome(items[n:]) })
		}
		if n == len(items) || err != nil {
			return n, err
		}
	}
}

// Receive removes the oldest item, and waits for one if it must. If it returns ctx's
// error or [ErrClosed], it has removed nothing.
func (q *Bounded[T]) Receive(ctx context.Context) (item T, err error) {
	if err := ctx.Err(); err != nil {
		return item, err
	}
	e := &q.receive
	e.lock.Lock()
	if !e.ready() {
		return q.waitAndTake(ctx)
	}
	item = q.empty(e.next) // this is take, which is too long to inline
	e.advance(1)
	return item, nil
}

func (q *Bounded[T]) waitAndTake(ctx context.Context) (item T, err error) {
	err = q.receive.wait(ctx, func() { item = q.take() })
	return item, err
}

// TryReceive is Receive, but returns [ErrEmpty] and does not wait for an item. An item
// that is being kept for a receive which has waited does not count.
func (q *Bounded[T]) TryReceive() (item T, err error) {
	e := &q.receive
	e.lock.Lock()
	if !e.ready() {
		return item, e.refuse(ErrEmpty)
	}
	return q.take(), nil
}

// ReceiveBatch moves the oldest items to the start of buf, and returns how many. It waits
// only until there is one. It returns items or an error, never both, and neither for an empty buf.
func (q *Bounded[T]) ReceiveBatch(ctx context.Context, buf []T) (n int, err error) {
	if err := ctx.Err(); err != nil || len(buf) == 0 {
		return 0, err
	}
	e := &q.receive
	e.lock.Lock()
	if !e.readyFor(len(buf)) {
		err = e.wait(ctx, func() { n = q.takeSome(buf) })
		return n, err
	}
	return q.takeSome(buf), nil
}

// Close makes every waiting and later send fail. Receives go on until the queue is
// empty, and then fail too. Closing again does nothing.
func (q *Bounded[T]) Close() {
	q.send.checkMade()
	q.send.lock.Lock()
	q.receive.lock.Lock()
	q.send.closed, q.receive.closed = true, true
	q.send.known = 0
	q.receive.release()
	q.send.release()
}

// Len returns the number of items in the queue.
func (q *Bounded[T]) Len() int {
	for {
		received := atomic.LoadUint32(&q.receive.moved)
		sent := atomic.LoadUint32(&q.send.moved)
		if atomic.LoadUint32(&q.receive.moved) == received {
			return int(sent - received)
		}
	}
}

// Cap returns the queue's capacity.
func (q *Bounded[T]) Cap() int { return len(q.slots) }

func (q *Bounded[T]) empty(slot int) T {
	item := q.slots[slot]
	if q.hasPointers {
		var zero T
		q.slots[slot] = zero
	}
	return item
}

// The rest is called with an end locked and ready, and unlocks it.

func (q *Bounded[T]) put(item T) {
	q.slots[q.send.next] = item
	q.send.advance(1)
}

func (q *Bounded[T]) take() T {
	item := q.empty(q.receive.next)
	q.receive.advance(1)
	return item
}

func (q *Bounded[T]) putSome(items []T) int {
	first, second := q.span(&q.send, len(items))
	n := copy(first, items)
	n += copy(second, items[n:])
	q.send.advance(n)
	return n
}

func (q *Bounded[T]) takeSome(buf []T) int {
	first, second := q.span(&q.receive, len(buf))
	n := copy(buf, first)
	n += copy(buf[n:], second)
	if q.hasPointers {
		clear(first)
		clear(second)
	}
	q.receive.advance(n)
	return n
}

// span returns at most n slots that an end may use, before the ring wraps round and after.
func (q *Bounded[T]) span(e *end, n int) (first, second []T) {
	n = min(n, e.known)
	first = q.slots[e.next:]
	if n <= len(first) {
		return first[:n], nil
	}
	return first, q.slots[:n-len(first)]
}
