package shm

import (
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

// A queue is a ring of frames, which format.go draws. A frame becomes visible only
// when it is whole, by one store of the sender's position, so a sender that dies
// leaves no half of one.
const (
	frameHeader           = 4
	firstFrame, lastFrame = 1 << 30, 1 << 31

	minRing, maxRing = 64, 1 << 30
)

func ringSize(size uint64) uint64 { return max(minRing, uint64(1)<<bits.Len64(size-1)) }

// The two sides of a queue.
type side uint8

const (
	sending side = iota
	receiving
)

// The state of a side: these, or the slot of the Region that has it open.
const (
	endUnopened = 0
	endClosed   = 1<<16 - 2
	endDied     = 1<<16 - 1
)

type sharedQueue struct {
	ends   atomic.Uint32    // each side's state, the sender's in the low half
	asleep [2]atomic.Uint32 // by side
	_      [align - 12]byte
	pos    [2]struct { // bytes sent and received, modulo 2³²
		atomic.Uint32
		_ [align - 4]byte
	}
}

func (s side) other() side { return 1 - s }

// of picks this side's state out of both.
func (s side) of(ends uint32) uint32 { return ends >> (16 * s) & ownerMask }

// change moves a side from one state to another, if it is in the first.
func (q *sharedQueue) change(s side, from, to uint32) bool {
	for ends := q.ends.Load(); s.of(ends) == from; ends = q.ends.Load() {
		shift := 16 * s
		if q.ends.CompareAndSwap(ends, ends&^(ownerMask<<shift)|to<<shift) {
			return true
		}
	}
	return false
}

// shut ends a side that the slot has open, and tells both sides.
func (q *sharedQueue) shut(s side, slot, endState uint32) {
	if q.change(s, slot, endState) {
		q.wakeBoth()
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
	shared *sharedQueue
	ring   []byte
	side   side
	edge   edge
	closed atomic.Bool

	mu          tas.Lock
	pos, peer   uint32 // ours, and the other side's as last read
	peerIsClose bool   // the other side had moved at the last reading, but not far
	policy      spin.Policy
}

func (r *Region) openEnd(e *end, s side, name string, size int) error {
	return r.with(name, kindQueue, size, func(o object) error {
		q := view[sharedQueue](r.mem, o.offset)
		for _, s := range []side{sending, receiving} {
			if slot := s.of(q.ends.Load()); slot < endClosed {
				r.reap(slot)
			}
		}
		if ends := q.ends.Load(); sending.of(ends) >= endClosed && receiving.of(ends) >= endClosed {
			q.pos[receiving].Store(0) // both are done with it, so it starts afresh
			q.pos[sending].Store(0)
			q.ends.Store(0)
		}
		if !q.change(s, endUnopened, r.slot) {
			return fmt.Errorf("it already has or had a %s, and is free again only when both ends are closed", [...]string{"Sender", "Receiver"}[s])
		}
		e.region, e.shared, e.side, e.edge = r, q, s, r.edge(o.offset)
		e.ring = r.mem[o.offset+int(unsafe.Sizeof(*q)):][:ringSize(o.size)]
		r.ends = slices.DeleteFunc(r.ends, func(old *end) bool { return old.shared == q && old.side == s })
		r.ends = append(r.ends, e)
		return nil
	})
}

func (e *end) isClosed() bool { return e.closed.Load() || e.region.closed.Load() }

func (e *end) peerState() uint32 { return e.side.other().of(e.shared.ends.Load()) }

func (e *end) reapPeer() bool {
	slot := e.peerState()
	return slot < endClosed && e.region.reap(slot)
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

// wait returns when the other side has moved or finished, or may have.
func (e *end) wait(ctx context.Context) error {
	moved := func() bool { return e.shared.pos[e.side.other()].Load() != e.peer || e.peerState() >= endClosed }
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
	if err := ctx.Err(); err != nil || e.mu.TryLock() {
		return err
	}
	return e.mu.LockContext(stuck.Exempt(ctx))
}

// wake makes this end's sleeper look again.
func (e *end) wake() { wakeFlagged(&e.shared.asleep[e.side]) }

// awaitCalls waits for a call that is under way. The end or its region is closed, so later ones do nothing.
func (e *end) awaitCalls() {
	stuck.LockExempt(&e.mu)
	e.mu.Unlock()
}

func (e *end) close() error {
	if e.closed.Swap(true) || e.region.closed.Load() {
		return ErrClosed
	}
	err := surviveFault(func() {
		e.wake()
		e.awaitCalls()
		e.edge.release()
		e.shared.shut(e.side, e.region.slot, endClosed)
	})
	if err != nil {
		return fmt.Errorf("shm: %s: %w", e.region.path, err)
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
