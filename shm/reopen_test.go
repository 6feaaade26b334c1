//go:build unix

package shm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// die ends a Region as its process's death would.
func die(r *Region) {
	r.closed.Store(true)
	check(r.file.close())
	check(replaceWithZeros(r.mem))
	attached.Delete(r)
}

// atOnce is a context that ends as soon as a call would sleep.
type atOnce struct {
	context.Context
	looks *int
}

func (c atOnce) Err() error {
	if *c.looks++; *c.looks > 1 {
		return context.Canceled
	}
	return nil
}

func withoutWaiting() context.Context { return atOnce{context.Background(), new(int)} }

func TestAServerStartsAgain(t *testing.T) {
	path := tempPath(t)
	for range 3 {
		r := attach(t, path)
		rc := must(r.Receiver("q", 64))
		_, err := rc.Receive(withoutWaiting(), nil)
		is(t, err, context.Canceled)
		_, err = attach(t, path).Receiver("q", 64)
		is(t, err, ErrInUse)
		check(errors.Join(rc.Close(), r.Close()))
	}
}

// A queueModel is what the two ends of a queue are owed.
type queueModel struct {
	*testing.T
	path             string
	from, to         *Region
	sender           *Sender
	receiver         *Receiver
	stream           []streamItem
	senderGone       error // how the last one ended, while the receiver may still hear that again
	receiverGone     error
	senderMustBeTold bool
	sent, breaks     int
}

// A streamItem is a message, or the breaks between two.
type streamItem struct {
	message []byte
	breaks  []error
}

const modelRing = 128

func (m *queueModel) end(r *Region, closer io.Closer, how int) (died bool) {
	switch how {
	case 0:
		check(errors.Join(closer.Close(), r.Close()))
	case 1:
		check(r.Close())
	default:
		die(r)
	}
	return how > 1
}

func (m *queueModel) changeSender(how int) {
	if m.sender == nil {
		m.from = must(Open(m.path, 4096))
		m.sender = must(m.from.Sender("q", modelRing))
		m.forgetIfBothGone(true)
		m.senderGone, m.senderMustBeTold = nil, false
		return
	}
	m.senderGone = map[bool]error{false: io.EOF, true: ErrPeerDied}[m.end(m.from, m.sender, how)]
	if n := len(m.stream); n == 0 || m.stream[n-1].breaks == nil {
		m.stream = append(m.stream, streamItem{})
	}
	m.breaks++
	last := &m.stream[len(m.stream)-1]
	m.sender, last.breaks = nil, append(last.breaks, m.senderGone)
}

func (m *queueModel) changeReceiver(how int) {
	if m.receiver == nil {
		m.to = must(Open(m.path, 4096))
		m.receiver = must(m.to.Receiver("q", modelRing))
		m.forgetIfBothGone(false)
		m.receiverGone = nil
		return
	}
	m.receiverGone = map[bool]error{false: ErrClosed, true: ErrPeerDied}[m.end(m.to, m.receiver, how)]
	m.receiver, m.senderMustBeTold = nil, true
}

func (m *queueModel) forgetIfBothGone(senderComes bool) {
	if m.senderGone == nil || m.receiverGone == nil {
		return
	}
	var q *sharedQueue
	if senderComes {
		q, m.receiverGone = m.sender.end.shared, nil
	} else {
		q = m.receiver.end.shared
	}
	if q.pos[sending].Load() == q.pos[receiving].Load() {
		m.stream, m.senderGone = nil, nil
	}
}

func (m *queueModel) send(length int) {
	message := fmt.Appendf(bytes.Repeat([]byte("."), length), "%d", m.sent)
	m.sender.checkDue.Store(true) // as it is every 10 ms
	err := m.sender.Send(withoutWaiting(), message)
	isBreak := errors.Is(err, ErrClosed) || errors.Is(err, ErrPeerDied)
	switch {
	case isBreak != (m.senderMustBeTold || m.receiverGone != nil), m.receiverGone != nil && !errors.Is(err, m.receiverGone):
		m.Fatalf("Send: %v; the receiver's end is %v, and the sender must be told: %v", err, m.receiverGone, m.senderMustBeTold)
	case err == nil:
		m.stream = append(m.stream, streamItem{message: message})
		m.sent++
	case !isBreak && !errors.Is(err, context.Canceled):
		m.Fatal(err)
	}
	m.senderMustBeTold = false
}

func (m *queueModel) receive() {
	got, err := m.receiver.Receive(withoutWaiting(), nil)
	if len(m.stream) == 0 {
		if !errors.Is(err, cmp.Or(m.senderGone, context.Canceled)) {
			m.Fatalf("%q and %v from an empty queue, whose sender's end is %v", got, err, m.senderGone)
		}
		return
	}
	next := &m.stream[0]
	if next.breaks == nil {
		if err != nil || !bytes.Equal(got, next.message) {
			m.Fatalf("%q and %v; want %q", got, err, next.message)
		}
		m.stream = m.stream[1:]
		return
	}
	// Breaks with no message between them may count as one, which is a death if any of them is.
	pending := m.breaks - int(m.receiver.end.shared.told.Load())
	for _, later := range m.stream[1:] {
		pending -= len(later.breaks)
	}
	told := next.breaks[:len(next.breaks)-pending]
	want := io.EOF
	if errors.Is(errors.Join(told...), ErrPeerDied) {
		want = ErrPeerDied
	}
	if len(told) == 0 || !errors.Is(err, want) {
		m.Fatalf("%q and %v; want one for %v", got, err, next.breaks)
	}
	if next.breaks = next.breaks[len(told):]; len(next.breaks) == 0 {
		m.stream = m.stream[1:]
	}
}

// Both ends close, die and open again at random. Each message arrives once, and each break is told in its place.
func TestEndsComeAndGo(t *testing.T) {
	for seed := range uint64(testkit.Scale(100)) {
		rng, m := rand.New(rand.NewPCG(seed, 1)), &queueModel{T: t, path: tempPath(t)}
		for range 150 {
			switch op := rng.IntN(10); {
			case op == 0 || op < 5 && m.sender == nil && rng.IntN(2) == 0:
				m.changeSender(rng.IntN(3))
			case op == 9 || op >= 5 && m.receiver == nil && rng.IntN(2) == 0:
				m.changeReceiver(rng.IntN(3))
			case op < 5 && m.sender != nil:
				m.send([]int{0, 10, modelRing - 8}[rng.IntN(3)])
			case op >= 5 && m.receiver != nil:
				m.receive()
			}
		}
		for _, r := range []*Region{m.from, m.to} {
			_ = r.Close()
		}
	}
}

func TestHalfAMessageReachesNobody(t *testing.T) {
	path := tempPath(t)
	first := attach(t, path)
	s, rc := must(attach(t, path).Sender("q", 64)), must(first.Receiver("q", 64))
	long := make([]byte, 1000)
	is(t, s.Send(withoutWaiting(), long), context.Canceled)
	rc.end.readPeer()
	must(rc.readFrame(new([]byte)))
	die(first)

	rc = must(attach(t, path).Receiver("q", 64))
	is(t, s.Send(t.Context(), nil), ErrPeerDied)
	check(s.Send(t.Context(), []byte("one")))
	if got := must(rc.Receive(t.Context(), nil)); string(got) != "one" {
		t.Errorf("after half of a message, the next Receiver got %q", got)
	}

	is(t, s.Send(withoutWaiting(), long), context.Canceled)
	die(s.end.region)
	s = must(attach(t, path).Sender("q", 64))
	_, err := rc.Receive(t.Context(), nil)
	is(t, err, ErrPeerDied)
	check(s.Send(t.Context(), []byte("two")))
	if got := must(rc.Receive(t.Context(), nil)); string(got) != "two" {
		t.Errorf("after half of a message, the next Sender's is %q", got)
	}
}
