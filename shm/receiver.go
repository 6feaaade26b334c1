package shm

import (
	"context"
	"io"
	"sync/atomic"
)

// Receiver is the reading end of a queue. Get one from [Region.Receiver]. Calls
// from several goroutines take turns.
type Receiver struct {
	end     end
	begun   bool   // a message's first frame has been read, and not its last
	partial []byte // what a cancelled Receive had read of it
}

// Receiver opens the reading end of a queue, as [Region.Sender] opens the other.
func (r *Region) Receiver(name string, size int) (*Receiver, error) {
	rc := new(Receiver)
	if err := r.openEnd(&rc.end, receiving, name, size); err != nil {
		return nil, err
	}
	return rc, nil
}

// Receive waits for the next message and returns it in buf, or in a new slice if
// buf's capacity is too small. After the last complete message it returns io.EOF
// if the sender closed, and [ErrPeerDied] if it died.
//
// If ctx ends in the middle of a message nothing is lost: the next Receive returns
// that message whole.
func (r *Receiver) Receive(ctx context.Context, buf []byte) ([]byte, error) {
	e := &r.end
	if err := e.mu.LockContext(ctx); err != nil {
		return nil, err
	}
	defer e.mu.Unlock()
	if buf = buf[:0]; r.partial != nil {
		buf, r.partial = append(buf, r.partial...), nil
	}
	for {
		if e.pos == e.peer {
			if err := r.await(ctx); err != nil {
				if r.begun {
					r.partial = append([]byte{}, buf...)
				}
				return nil, err
			}
		}
		h := *e.header(e.pos)
		n := h &^ (firstFrame | lastFrame)
		sound := e.peer-e.pos <= uint32(len(e.ring)) && frameSize(n) <= e.peer-e.pos && (r.begun || h&firstFrame != 0)
		if h&firstFrame != 0 {
			buf = buf[:0] // drops what a cancelled Send had begun
		}
		if sound {
			head, tail := e.payload(n)
			buf = append(append(buf, head...), tail...)
		}
		// Close may have replaced the memory while we read it.
		if e.isClosed() {
			return nil, ErrClosed
		} else if !sound {
			return nil, errDamagedQueue
		}
		e.advance(frameSize(n))
		if r.begun = h&lastFrame == 0; !r.begun {
			e.edge.acquire()
			return buf, nil
		}
	}
}

// await waits for a frame.
func (r *Receiver) await(ctx context.Context) error {
	for e, waited := &r.end, false; ; waited = true {
		state := e.peerState() // first: a sender finishes after its last frame
		switch e.readPeer(); {
		case e.isClosed():
			return ErrClosed
		case e.peer != e.pos:
			e.onHeels = e.onHeels && !waited
			// Fetch the new lines together, and not one after each message's barrier.
			const line, most = 64, 16 << 10
			for at := uint32(line); at < min(e.peer-e.pos, most); at += line {
				atomic.LoadUint32(e.header(e.pos + at))
			}
			return nil
		case state == endClosed:
			e.edge.acquire()
			return io.EOF
		case state == endDied:
			return ErrPeerDied
		}
		if err := e.wait(ctx); err != nil {
			return err
		}
	}
}

// Close stops receiving. The sender gets [ErrClosed].
func (r *Receiver) Close() error { return r.end.close() }
