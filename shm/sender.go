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
	end          end
	told         uint32  // the count of the receiver's breaks that it knows of
	goodPeer     endWord // the receiver's word, when there was last nothing to tell
	mustAnnounce bool    // the break before it
	// A sender that never has to wait must notice a dead receiver too, and
	// reading the clock would cost as much as a message.
	checkDue atomic.Bool
	timer    *clock.Timer
}

// Sender opens the writing end of the queue with this name, and creates the queue
// if need be. size is its ring's, up to 1 GiB, and is rounded up to a power of two.
// Messages may be sent before there is a receiver.
//
// A queue has one Sender and one Receiver at a time, and a second of either gets [ErrInUse].
// Once one has closed or died another may take its place, and the messages that are left still arrive.
func (r *Region) Sender(name string, size int) (*Sender, error) {
	s := new(Sender)
	err := r.openEnd(&s.end, sending, name, size, func() {
		q := s.end.shared
		s.told, s.mustAnnounce = q.end(receiving).history().count(), q.isUnannounced(q.end(sending))
	})
	if err != nil {
		return nil, err
	}
	s.timer = clock.AfterFunc(checkInterval, func() { s.checkDue.Store(true) })
	return s, nil
}

var errReceiverClosed = fmt.Errorf("%w by the receiver", ErrClosed)

// Send queues a message of any length, and waits while the ring is full. It
// returns [ErrPeerDied] or [ErrClosed] once the receiver has died or closed: at
// least once, and then for as long as no other has taken its place.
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
	if s.mustAnnounce {
		if err := s.announceBreak(ctx); err != nil {
			return err
		}
	}
	most := min(len(e.ring)-frameHeader, longestFrame)
	if len(msg) > most {
		most = len(e.ring)/4 - frameHeader // so that both sides copy at once
	}
	for flags := uint32(firstFrame); flags&lastFrame == 0; {
		n := uint32(min(len(msg), most))
		if !s.isReady(frameSize(n)) {
			if err := s.makeRoom(ctx, frameSize(n)); err != nil {
				return err
			}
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

func (s *Sender) announceBreak(ctx context.Context) error {
	e := &s.end
	if err := s.makeRoom(ctx, frameHeader); err != nil {
		return err
	}
	before := e.shared.end(sending).before()
	*e.header(e.pos) = breakFrame | uint32(before)
	e.advance(frameHeader)
	e.shared.announced.Store(before.count())
	s.mustAnnounce = false
	return nil
}

// isReady is the fast path of makeRoom.
func (s *Sender) isReady(need uint32) bool {
	peer := s.end.shared.end(receiving)
	return peer == s.goodPeer && s.free() >= need && !s.end.isClosed()
}

// makeRoom waits until so many bytes can be sent, or says why they cannot.
func (s *Sender) makeRoom(ctx context.Context, need uint32) error {
	for {
		switch peer := s.end.readPeerEnd(); {
		case s.end.isClosed():
			return ErrClosed
		case peer.isOver() || peer.before().count() != s.told:
			return s.tell(peer.history())
		case s.free() >= need:
			s.goodPeer = peer
			return nil
		}
		if err := s.waitForSpace(ctx, need); err != nil {
			return err
		}
	}
}

func (s *Sender) tell(h history) error {
	if s.told = h.count(); h&lastDied != 0 {
		return ErrPeerDied
	}
	return errReceiverClosed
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
