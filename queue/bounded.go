package queue

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/pointers"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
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
// Every item whose send succeeded is received exactly once, and no other is. Calls are ordered as on a
// buffered channel, for the race detector too. One that must wait sleeps. Sleepers are
// served in order, and nobody overtakes them.
//
// A call whose context is done already moves nothing, and returns the context's error.
//
// As a channel does, a queue that was made in a testing/synctest bubble belongs to it: waiting blocks
// durably, and waking a sleeper from outside is fatal. Waiting for any other queue does not block durably.
type Bounded[T any] struct {
	edges       edges
	slots       []T  // a ring; end.go has the protocol
	hasPointers bool // so a slot must be cleared, which moves its cache line once more
	bubbled     bool
	pool        *park.Pool[sleeperState[T]]

	send, receive end[T]
}

const notMade = "queue: a Bounded must come from NewBounded"

// maxCapacity keeps the difference of two 32-bit counts within an int on every platform.
const maxCapacity = 1 << 30

// NewBounded returns an empty queue with room for so many items. It panics unless that is from 1 to 2³⁰.
func NewBounded[T any](capacity int) *Bounded[T] {
	if capacity < 1 || capacity > maxCapacity {
		panic(fmt.Sprintf("queue: NewBounded needs a capacity from 1 to %d, and got %d", maxCapacity, capacity))
	}
	_, pointer := pointers.Find(reflect.TypeFor[T]())
	q := &Bounded[T]{slots: make([]T, capacity), hasPointers: pointer != nil, bubbled: clock.Bubbled(), pool: poolFor[T]()}
	q.edges.init(capacity)
	q.send.other, q.send.capacity, q.send.headroom = &q.receive, capacity, uint32(capacity)
	q.receive.other, q.receive.capacity = &q.send, capacity
	return q
}

// begin starts a call, which must end.
func (q *Bounded[T]) begin() *call {
	if race.Enabled && q.slots == nil { // the read also shows a race with NewBounded
		panic(notMade)
	}
	return begin()
}

// Send adds an item, and waits for room if it must. If it returns ctx's error or
// [ErrClosed], the item is not in the queue.
func (q *Bounded[T]) Send(ctx context.Context, item T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	c, how := q.begin(), ready
	q.send.lock()
	if !q.send.ready() {
		_, how = q.wait(ctx, c, &q.send, item)
	}
	if how == ready {
		q.put(c, item)
	}
	c.end()
	return how.err(ctx)
}

// TrySend is Send, but returns [ErrFull] and does not wait for room.
func (q *Bounded[T]) TrySend(item T) error {
	var err error
	c := q.begin()
	q.send.lock()
	if q.send.ready() {
		q.put(c, item)
	} else {
		err = q.refuse(c, &q.send, ErrFull)
	}
	c.end()
	return err
}

// SendBatch adds the items in order, as many at a time as there is room for. Other senders'
// items may come between. It returns how many it added, which is all of them unless there is an error.
func (q *Bounded[T]) SendBatch(ctx context.Context, items []T) (n int, err error) {
	race.ReadRange(memoryOf(items))
	for err = ctx.Err(); err == nil; err = ctx.Err() {
		c, how := q.begin(), ready
		q.send.lock()
		if len(items) == 0 {
			err = q.refuse(c, &q.send, nil)
			c.end()
			break
		}
		if !q.send.readyFor(len(items) - n) {
			_, how = q.wait(ctx, c, &q.send, items[n])
		}
		switch how {
		case ready:
			n += q.putSome(c, items[n:])
		case served:
			n++
		}
		c.end()
		if n == len(items) || how == closed {
			return n, how.err(ctx)
		}
	}
	return n, err
}

// Receive removes the oldest item, and waits for one if it must. If it returns ctx's
// error or [ErrClosed], it has removed nothing.
func (q *Bounded[T]) Receive(ctx context.Context) (item T, err error) {
	if err := ctx.Err(); err != nil {
		return item, err
	}
	c, how := q.begin(), ready
	q.receive.lock()
	if !q.receive.ready() {
		item, how = q.waitForItem(ctx, c)
	}
	if how == ready {
		item = q.take(c)
	}
	c.end()
	return item, how.err(ctx)
}

// TryReceive is Receive, but returns [ErrEmpty] and does not wait for an item.
func (q *Bounded[T]) TryReceive() (item T, err error) {
	c := q.begin()
	q.receive.lock()
	if q.receive.ready() {
		item = q.take(c)
	} else {
		err = q.refuse(c, &q.receive, ErrEmpty)
	}
	c.end()
	return item, err
}

// ReceiveBatch moves the oldest items to the start of buf, and returns how many. It waits
// only until there is one. It returns items or an error, never both, and neither for an empty buf.
func (q *Bounded[T]) ReceiveBatch(ctx context.Context, buf []T) (n int, err error) {
	if err := ctx.Err(); err != nil || len(buf) == 0 {
		return 0, err
	}
	var first T
	c, how := q.begin(), ready
	q.receive.lock()
	if !q.receive.readyFor(len(buf)) {
		first, how = q.waitForItem(ctx, c)
	}
	switch how {
	case ready:
		n = q.takeSome(c, buf)
	case served:
		buf[0], n = first, 1 // and no more, since another call may have taken the next by now
	}
	c.end()
	race.WriteRange(memoryOf(buf[:n]))
	return n, how.err(ctx)
}

// Close makes every waiting and later send fail. Receives go on until the queue is
// empty, and then fail too. Closing again does nothing.
func (q *Bounded[T]) Close() {
	if q.slots == nil {
		panic(notMade)
	}
	c := q.begin()
	q.shut(c)
	c.end()
}

// Len returns the number of items in the queue.
func (q *Bounded[T]) Len() int {
	race.Disable()
	defer race.Enable()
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

func memoryOf[T any](items []T) (start unsafe.Pointer, size int) {
	return unsafe.Pointer(unsafe.SliceData(items)), len(items) * int(unsafe.Sizeof(items[0]))
}
