package shm

import (
	"context"
	"io"
	"slices"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
)

// Receiver is the reading end of a queue. Get one from [Region.Receiver]. Calls
// from several goroutines take turns.
type Receiver struct {
	end       end
	inMessage bool   // a message's first frame has been read, and not its last
	partial   []byte // what a cancelled Receive had read of it
	mayBeLate bool   // an earlier Receiver may have taken the first frames of the next message
}

// Receiver opens the reading end of a queue, as [Region.Sender] opens the other.
// It goes on where the last Receiver stopped. A message that is longer than the ring
// passes through it in pieces, and goes with a Receiver that has taken the first.
func (r *Region) Receiver(name string, size int) (*Receiver, error) {
	rc := new(Receiver)
	err := r.openEnd(&rc.end, receiving, name, size, func() {
		rc.mayBeLate = rc.end.shared.end(receiving).before() != 0 || rc.end.pos != 0
	})
	if err != nil {
		return nil, err
	}
	return rc, nil
}

// Receive waits for the next message and returns it in buf, or in a new slice if
// buf's capacity is too small. After a sender's last complete message it returns
// io.EOF if that closed, and [ErrPeerDied] if it died: at least once, and then for as
// long as no other has taken its place. To wait for one, close r and open it again.
//
// If ctx ends in the middle of a message nothing is lost: the next Receive returns
// that message whole.
func (r *Receiver) Receive(ctx context.Context, buf []byte) ([]byte, error) {
	e := &r.end
	if err := e.lock(ctx); err != nil {
		return nil, err
	}
	defer e.mu.Unlock()
	buf = buf[:0]
	if r.partial != nil {
		buf, r.partial = append(buf, r.partial...), nil
	}
	for {
		if e.pos == e.peer {
			if err := r.await(ctx); err != nil {
				if r.inMessage {
					r.partial = append([]byte{}, buf...)
				}
				return nil, err
			}
		}
		last, err := r.readFrame(&buf)
		if err != nil {
			return nil, err
		}
		if last {
			e.edge.acquire()
			return buf, nil
		}
	}
}

// readFrame adds the next frame to a message, and reports whether that completes it.
func (r *Receiver) readFrame(msg *[]byte) (last bool, err error) {
	e := &r.end
	if e.isClosed() {
		return false, ErrClosed
	}
	header := *e.header(e.pos)
	available := e.peer - e.pos
	if available <= uint32(len(e.ring)) && header>>16 == breakFrame>>16 {
		return false, r.readBreak(history(header))
	}
	n, first := header&^(firstFrame|lastFrame), header&firstFrame != 0
	isOrphan := !first && !r.inMessage
	switch {
	case available > uint32(len(e.ring)) || frameSize(n) > available || isOrphan && !r.mayBeLate:
		return false, errDamagedQueue
	case isOrphan:
		e.advance(frameSize(n))
		return false, nil
	}
	r.mayBeLate = false
	have := len(*msg)
	if first {
		have = 0 // drops what a cancelled Send had begun
	}
	*msg = slices.Grow((*msg)[:have], int(n))[:have+int(n)]
	head, tail := e.payload(n)
	have += raw.Copy((*msg)[have:], head)
	raw.Copy((*msg)[have:], tail)
	e.advance(frameSize(n))
	r.inMessage = header&lastFrame == 0
	return !r.inMessage, nil
}

// readBreak takes the frame that announces one, and returns nil if that is no news.
func (r *Receiver) readBreak(h history) (err error) {
	e := &r.end
	if r.inMessage = false; e.shared.told.Load() != h.count() {
		err = r.tell(h)
	}
	e.advance(frameHeader)
	return err
}

func (r *Receiver) tell(h history) error {
	if r.end.shared.told.Store(h.count()); h&lastDied != 0 {
		return ErrPeerDied
	}
	r.end.edge.acquire()
	return io.EOF
}

// await waits for a frame.
func (r *Receiver) await(ctx context.Context) error {
	e := &r.end
	for waited := false; ; waited = true {
		sender := e.readPeerEnd() // first: a sender finishes after its last frame
		e.readPeer()
		switch {
		case e.isClosed():
			return ErrClosed
		case e.peer != e.pos:
			e.peerIsClose = e.peerIsClose && !waited
			r.prefetch()
			return nil
		case e.shared.isUntold(sender):
			return r.tell(sender.before())
		case sender.isOver():
			return r.tell(sender.history())
		}
		if err := e.wait(ctx); err != nil {
			return err
		}
	}
}

// prefetch fetches the new lines together, and not one after each message's barrier.
func (r *Receiver) prefetch() {
	const line, most = 64, 16 << 10 // half of a first-level cache
	e := &r.end
	for at := uint32(line); at < min(e.peer-e.pos, most); at += line {
		atomic.LoadUint32(e.header(e.pos + at))
	}
}

// Close stops receiving. The sender gets [ErrClosed]. Messages that are left wait for the next Receiver.
func (r *Receiver) Close() error { return r.end.close() }
