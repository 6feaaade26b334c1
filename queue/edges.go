//go:build race

package queue

import (
	"context"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// edges gives the race detector a channel's edges, and no others:
//
//   - from a send to the receive of its item;
//   - from the kth receive to send k plus the capacity;
//   - from Close to a receive that fails for it.
//
// One goroutine may move another's item, and cannot speak to the detector for it. So each call releases
// its own address as it begins, and is told which addresses to acquire as it ends.
type edges struct {
	sends, receives history
	closer          *call
}

// A history has the calls that moved the last items of one end, as many as the capacity.
type history struct {
	calls []*call
	next  int
}

// A call is one method call. The detector sees none of its synchronisation but these edges.
type call struct{ after *link }

type link struct {
	call *call
	next *link
}

func (e *edges) init(capacity int) {
	e.sends.calls, e.receives.calls = make([]*call, capacity), make([]*call, capacity)
}

func begin() *call {
	c := new(call)
	race.Release(unsafe.Pointer(c))
	race.Disable()
	return c
}

//go:norace
func (c *call) end() {
	race.Enable()
	for l := c.after; l != nil; l = l.next {
		race.Acquire(unsafe.Pointer(l.call))
	}
	c.after = nil // or each call would keep all earlier ones alive
}

// done is ctx.Done, whose own synchronisation must be seen.
func (*call) done(ctx context.Context) <-chan struct{} {
	race.Enable()
	defer race.Disable()
	return ctx.Done()
}

//go:norace
func (c *call) follow(earlier *call) {
	if earlier != nil && (c.after == nil || c.after.call != earlier) {
		c.after = &link{earlier, c.after}
	}
}

// record notes that c has moved n items. Each follows what the other end last did with the same place.
//
//go:norace
func (h *history) record(c *call, n int, other *history) {
	for range n {
		c.follow(other.calls[h.next])
		h.calls[h.next] = c
		h.next = (h.next + 1) % len(h.calls)
	}
}

func (e *edges) sent(c *call, n int)     { e.sends.record(c, n, &e.receives) }
func (e *edges) received(c *call, n int) { e.receives.record(c, n, &e.sends) }

//go:norace
func (e *edges) closedBy(c *call) { e.closer = c }

//go:norace
func (e *edges) foundClosed(c *call) { c.follow(e.closer) }
