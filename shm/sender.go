package shm

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

// Sender is the writing end of a queue. Get one from [Region.Sender]. Calls from
// several goroutines take turns.
type Sender struct {
	end end
	// A sender that never has to wait must notice a dead receiver too, and
	// reading the clock would cost as much as a message.
	checkDue atomic.Bool
	timer    *clock.Timer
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
	s.timer = clock.AfterFunc(checkInterval, func() { s.checkDue.Store(true) })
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
	if err := e.lock(ctx); err != nil {
		return err
	}
	defer e.mu.Unlock()
	if s.checkDue.Load() {
		s.checkDue.Store(false)
		s.timer.Reset(checkInterval)
		e.reapPeer()
	}
	e.edge.release()
	size := uint32(len(e.ring))
	for flags := uint32(firstFrame); flags&lastFrame == 0; {
		if err := s.check(); err != nil {
			return err
		}
		// A long message goes in quarters of the ring, so that both sides copy at once.
		n := uint32(min(len(msg), int(size/4-frameHeader)))
		if s.free() < frameSize(n) {
			if err := s.waitForSpace(ctx, frameSize(n)); err != nil {
				return err
			}
			continue
		}
		head, tail := e.payload(n)
		copied := raw.Copy(head, msg)
		raw.Copy(tail, msg[copied:])
		msg = msg[n:]
		if len(msg) == 0 {
			flags |= lastFrame
		}
		*e.header(e.pos) = n | flags
		s.prefetchForWrite(frameSize(n))
		e.advance(frameSize(n))
		flags &^= firstFrame
	}
	return nil
}

// check says why nothing more can be sent, if so.
func (s *Sender) check() error {
	peer := s.end.peerState()
	switch {
	case s.end.isClosed():
		return ErrClosed
	case peer == endClosed:
		return errReceiverClosed
	case peer == endDied:
		return ErrPeerDied
	}
	return nil
}

// free returns the space in the ring when the receiver's position was last read.
func (s *Sender) free() uint32 { return uint32(len(s.end.ring)) - (s.end.pos - s.end.peer) }

// waitForSpace returns when there may be room for so many bytes.
func (s *Sender) waitForSpace(ctx context.Context, need uint32) error {
	e := &s.end
	e.readPeer()
	if e.pos-e.peer > uint32(len(e.ring)) && !e.isClosed() {
		return errDamagedQueue
	}
	if s.free() >= need {
		return nil
	}
	return e.wait(ctx)
}

// prefetchForWrite writes to the next stretch of the ring, if it is free, as each is
// entered. The receiver's cache has those lines, and this way they are fetched
// together, and not one for each message's barrier to wait for.
func (s *Sender) prefetchForWrite(written uint32) {
	const stretch, line = 1024, 64
	e := &s.end
	next := (e.pos+written)&^(stretch-1) + stretch
	entered := e.pos/stretch != (e.pos+written)/stretch
	isFree := next+stretch-e.peer <= uint32(len(e.ring))
	if !entered || !isFree || written > stretch/2 { // a long frame fetches its lines together anyway
		return
	}
	for at := next; at != next+stretch; at += line {
		*e.header(at) = 0
	}
}

// Close ends the stream. The receiver gets io.EOF after the last message.
func (s *Sender) Close() error { return s.end.close() }
