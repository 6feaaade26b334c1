package shm

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// Sender is the writing end of a queue. Get one from [Region.Sender]. Calls from
// several goroutines take turns.
type Sender struct {
	end end
	// A sender that never has to wait must notice a dead receiver too, and
	// reading the clock would cost as much as a message.
	lookDue atomic.Bool
	timer   *clock.Timer
}

// Sender opens the writing end of the queue with this name, and creates the queue
// if need be. size is its ring's, up to 1 GiB, and is rounded up to a power of two.
// Messages may be sent before there is a receiver.
//
// A queue has one Sender and one Receiver, and a second of either is refused. Once
// both have closed or died, the name can be used again, for an empty queue.
func (r *Region) Sender(name string, size int) (*Sender, error) {
	s := new(Sender)
	if err := r.openEnd(&s.end, sending, name, size); err != nil {
		return nil, err
	}
	s.timer = clock.AfterFunc(patrol, func() { s.lookDue.Store(true) })
	return s, nil
}

var errReceiverClosed = fmt.Errorf("%w by the receiver", ErrClosed)

// Send queues a message of any length, and waits while the ring is full. It
// returns [ErrPeerDied] or [ErrClosed] once the receiver has died or closed.
//
// If Send returns an error the message is not delivered, even if part of it had
// gone. After ctx's error the queue is as good as before.
func (s *Sender) Send(ctx context.Context, msg []byte) error {
	e := &s.end
	if err := e.mu.LockContext(ctx); err != nil {
		return err
	}
	defer e.mu.Unlock()
	if s.lookDue.Load() {
		s.lookDue.Store(false)
		s.timer.Reset(patrol)
		e.reapPeer()
	}
	e.edge.release()
	size := uint32(len(e.ring))
	for flags := uint32(firstFrame); flags&lastFrame == 0; {
		switch peer := e.peerState(); {
		case e.isClosed():
			return ErrClosed
		case peer == endClosed:
			return errReceiverClosed
		case peer == endDied:
			return ErrPeerDied
		}
		// A long message goes in quarters of the ring, so that both sides copy at once.
		n := uint32(min(len(msg), int(size/4-frameHeader)))
		if size-(e.pos-e.peer) < frameSize(n) {
			if e.readPeer(); e.pos-e.peer > size && !e.isClosed() {
				return errDamagedQueue
			}
			if size-(e.pos-e.peer) < frameSize(n) {
				if err := e.wait(ctx); err != nil {
					return err
				}
			}
			continue
		}
		head, tail := e.payload(n)
		copy(tail, msg[copy(head, msg):])
		if msg = msg[n:]; len(msg) == 0 {
			flags |= lastFrame
		}
		*e.header(e.pos) = n | flags
		s.claimAhead(frameSize(n))
		e.advance(frameSize(n))
		flags &^= firstFrame
	}
	if e.region.closed.Load() {
		return ErrClosed // the message may have gone into private memory
	}
	return nil
}

// claimAhead writes to the next stretch of the ring, if it is free, as each is
// entered. The receiver's cache has those lines, and this way they are fetched
// together, and not one for each message's barrier to wait for.
func (s *Sender) claimAhead(written uint32) {
	const stretch, line = 1024, 64
	e := &s.end
	next := (e.pos+written)&^(stretch-1) + stretch
	if e.pos^(e.pos+written) < stretch || written > stretch/2 || next+stretch-e.peer > uint32(len(e.ring)) {
		return
	}
	for at := next; at != next+stretch; at += line {
		*e.header(at) = 0
	}
}

// Close ends the stream. The receiver gets io.EOF after the last message.
func (s *Sender) Close() error { return s.end.close() }
