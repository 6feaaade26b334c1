package linearizable

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/queue"
)

const capacity = 3

// Items are bytes, so that a list of them is a string.
type queueState struct {
	items  string
	closed bool
}

// A queueCall is one call with its result.
type queueCall struct {
	method string
	items  string // that it moved
	n      int    // the size of its buffer, or the length that it saw
	err    error
}

func queueModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return queueState{} },
		Step: func(state, input, _ any) (bool, any) {
			s, c := state.(queueState), input.(queueCall)
			switch {
			case errors.Is(c.err, context.DeadlineExceeded):
				return true, s
			case errors.Is(c.err, queue.ErrFull):
				return !s.closed && len(s.items) == capacity, s
			case errors.Is(c.err, queue.ErrEmpty):
				return !s.closed && s.items == "", s
			case errors.Is(c.err, queue.ErrClosed):
				return s.closed && (c.method == "send" || s.items == ""), s
			case c.method == "send":
				return !s.closed && len(s.items) < capacity, queueState{s.items + c.items, false}
			case c.method == "receive":
				rest, first := strings.CutPrefix(s.items, c.items)
				return first && (len(c.items) == c.n || rest == ""), queueState{rest, s.closed}
			case c.method == "len":
				return c.n == len(s.items), s
			}
			return true, queueState{s.items, true}
		},
	}
}

// randomCall makes one call.
func randomCall(q *queue.Bounded[byte], rng *rand.Rand, item byte, waits bool) queueCall {
	ctx, cancel := context.WithTimeout(context.Background(), 200*time.Microsecond)
	defer cancel()
	switch op := rng.IntN(100); {
	case op == 0:
		q.Close()
		return queueCall{method: "close"}
	case op < 10:
		return queueCall{method: "len", n: q.Len()}
	case op < 35 && waits:
		return queueCall{method: "send", items: string([]byte{item}), err: q.Send(ctx, item)}
	case op < 60:
		return queueCall{method: "send", items: string([]byte{item}), err: q.TrySend(item)}
	case op < 80 && waits:
		buf := make([]byte, 1+rng.IntN(2))
		n, err := q.ReceiveBatch(ctx, buf)
		return queueCall{"receive", string(buf[:n]), len(buf), err}
	}
	got, err := q.TryReceive()
	return queueCall{"receive", string([]byte{got}), 1, err}
}

func queueIsLinearizable(t *testing.T, q *queue.Bounded[byte], seed uint64) bool {
	const clients, calls = 4, 60
	waits := seed%2 == 0
	var clock, arrived atomic.Int64
	histories := make([][]porcupine.Operation, clients)
	testkit.Parallel(t, clients, func(id int) {
		rng := rand.New(rand.NewPCG(seed, uint64(id)))
		for arrived.Add(1); arrived.Load() < clients; {
			runtime.Gosched()
		}
		for i := range calls {
			began := clock.Add(1)
			c := randomCall(q, rng, byte(id*calls+i), waits)
			histories[id] = append(histories[id], porcupine.Operation{ClientId: id, Input: c, Call: began, Return: clock.Add(1)})
		}
	})
	return porcupine.CheckOperations(queueModel(), slices.Concat(histories...))
}

func TestQueueIsLinearizable(t *testing.T) {
	for seed := range uint64(testkit.Scale(2000)) {
		if !queueIsLinearizable(t, queue.NewBounded[byte](capacity), seed) {
			t.Fatalf("history %d is not linearizable", seed)
		}
	}
}

func TestCheckerRejectsABrokenQueue(t *testing.T) {
	send := queueCall{method: "send", items: "a"}
	wantOrderToMatter(t, queueModel(), queueCall{method: "close"}, send)
	wantOrderToMatter(t, queueModel(), send, queueCall{method: "receive", err: queue.ErrEmpty})
	wantOrderToMatter(t, queueModel(), send, queueCall{method: "len"})
}
