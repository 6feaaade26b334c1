package shm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
	"github.com/spinwright/spinwright/tas"
)

// A queue is a ring of frames, which format.go draws. A frame becomes visible only when it is whole, by one store
// of the sender's position, and is taken by one store of the receiver's. A message that fits in the ring is one
// frame, so whoever dies, it is sent whole or not at all, and is received or left whole.
const (
	frameHeader                       = 4
	breakFrame, firstFrame, lastFrame = 1 << 29, 1 << 30, 1 << 31
	longestFrame                      = breakFrame - frameHeader

	minRing, maxRing = 64, 1 << 30
)

func ringSize(size uint64) uint64 { return max(minRing, uint64(1)<<bits.Len64(size-1)) }

type sharedQueue struct {
	endsOfVersion1 uint32
	asleep         [2]atomic.Uint32 // by side
	ends           [2]atomic.Uint32 // likewise
	announced      atomic.Uint32    // the count of the sender's breaks, in the last frame that had one
	told           atomic.Uint32    // that count, when a receiver last heard of one
	_              [align - 28]byte
	pos            [2]struct { // bytes sent and received, modulo 2³²
		atomic.Uint32
		_ [align - 4]byte
	}
}

func (q *sharedQueue) wakeBoth() {
	wakeFlagged(&q.asleep[sending])
	wakeFlagged(&q.asleep[receiving])
}

var errDamagedQueue = errors.New("shm: the queue is damaged")

// An end is one process's side of a queue.
type end struct {
	region *Region
	object object
	side   side
	edge   edge
	closed atomic.Bool

	mu          tas.Lock
	shared      *sharedQueue // nil once the end is finished, since the memory may then be reused or unmapped
	ring        []byte
	peerEnd     endWord // as last read
	pos, peer   uint32  // ours, and the other side's as last read
	peerIsClose bool    // the other side had moved at the last reading, but not far
	policy      spin.Policy
}

// openEnd calls opened while the directory is still locked.
func (r *Region) openEnd(e *end, s side, name string, size int, opened func()) error {
	return r.with(name, kindQueue, size, func(o object) error {
		q := view[sharedQueue](r.mem, o.offset)
		for _, s := range []side{sending, receiving} {
			if w := q.end(s); w.isOpen() {
				r.reap(o, w.state())
			}
		}
		if err := q.open(s, r.slot); err != nil {
			return err
		}
		e.region, e.object, e.shared, e.side, e.edge = r, o, q, s, r.edge(o.offset)
		e.ring = r.mem[o.offset+int(unsafe.Sizeof(*q)):][:ringSize(o.size)]
		e.pos, e.peer = q.pos[s].Load(), q.pos[receiving].Load()
		r.ends = append(r.ends, e)
		opened()
		return nil
	})
}

func (e *end) isClosed() bool { return e.closed.Load() || e.region.closed.Load() }

func (e *end) readPeerEnd() endWord {
	e.peerEnd = e.shared.end(e.side.other())
	return e.peerEnd
}

func (e *end) reapPeer() bool {
	w := e.shared.end(e.side.other())
	return w.isOpen() && e.region.reap(e.object, w.state())
}

// advance publishes our position. The store is also the barrier before the other
// side's flag is read; its partner is the store of that flag in wait.
func (e *end) advance(n uint32) {
	e.pos += n
	e.shared.pos[e.side].Store(e.pos)
	wakeFlagged(&e.shared.asleep[e.side.other()])
}

// lead is long enough for several messages.
const lead = time.Microsecond

// readPeer reads the other side's position, which takes that cache line from it.
// Two sides that did so for every message would each run at the speed of a cache
// miss, so one that is close behind the other first lets it get ahead. A side that
// has had to wait, as for a reply, is not delayed.
func (e *end) readPeer() {
	if e.peerIsClose && spinningHelps() {
		spin.Pause(lead)
	}
	last := e.peer
	e.peer = e.shared.pos[e.side.other()].Load()
	e.peerIsClose = e.peer != last && e.peer-last < uint32(len(e.ring))/8
}

// wait returns when the other side has moved, or its word has changed, or may have.
func (e *end) wait(ctx context.Context) error {
	moved := func() bool {
		return e.shared.pos[e.side.other()].Load() != e.peer || e.shared.end(e.side.other()) != e.peerEnd
	}
	if e.isClosed() {
		return ErrClosed
	}
	if e.policy.Poll(spin.AwaitedProcess, nil, 0, moved) {
		return nil
	}
	flag := &e.shared.asleep[e.side]
	defer flag.Store(0)
	for slept := false; ; slept = true {
		flag.Store(1)
		if e.isClosed() {
			return ErrClosed
		}
		if moved() {
			return nil
		}
		err := ctx.Err()
		if (slept || err != nil) && e.reapPeer() {
			return nil
		}
		if err != nil {
			return err
		}
		futex.Wait(flag, 1, checkInterval)
	}
}

// lock keeps this process's other callers out. They may wait for as long as the queue is idle, and are not stuck.
func (e *end) lock(ctx context.Context) error {
	err := ctx.Err()
	if err == nil && !e.mu.TryLock() {
		err = e.mu.LockContext(stuck.Exempt(ctx))
	}
	if err == nil && e.shared == nil {
		e.mu.Unlock()
		return ErrClosed
	}
	return err
}

// wake makes this end's sleeper look again.
func (e *end) wake() { wakeFlagged(&e.shared.asleep[e.side]) }

// finish waits for a call that is under way, calls last, and lets go of the memory. The end or its region is closed.
func (e *end) finish(last func()) {
	stuck.LockExempt(&e.mu)
	defer e.mu.Unlock()
	last()
	e.shared, e.ring = nil, nil
}

func (e *end) close() error {
	r := e.region
	if e.closed.Swap(true) {
		return ErrClosed
	}
	r.dirMu.Lock()
	defer r.dirMu.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	err := surviveFault(e.wake)
	e.finish(func() {
		e.edge.release()
		err = cmp.Or(err, surviveFault(func() { e.shared.shut(e.side, r.slot, endClosed) }))
	})
	r.ends = slices.DeleteFunc(r.ends, func(other *end) bool { return other == e })
	if !slices.ContainsFunc(r.ends, func(other *end) bool { return other.object == e.object }) {
		r.endUse(e.object)
	}
	if err != nil {
		return fmt.Errorf("shm: %s: %w", r.path, err)
	}
	return nil
}

func (e *end) header(pos uint32) *uint32 {
	return (*uint32)(unsafe.Pointer(&e.ring[pos&uint32(len(e.ring)-frameHeader)]))
}

// payload returns the n bytes of the frame at our position, in two pieces if they wrap.
func (e *end) payload(n uint32) (head, tail []byte) {
	head = e.ring[(e.pos+frameHeader)&uint32(len(e.ring)-1):]
	head = head[:min(n, uint32(len(head)))]
	return head, e.ring[:n-uint32(len(head))]
}

func frameSize(n uint32) uint32 { return frameHeader + (n+3)&^3 }
