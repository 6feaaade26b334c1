package workload

import (
	"context"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/queue"
)

func queueQuestion() *runner.Question {
	return &runner.Question{
		Name: "queue", About: "items through one queue, with as many goroutines receiving as there are workers sending",
		Modes: goroutinesOnly, Workers: atEachEnd, Thinks: littleThought,
		Extras:   runner.Axis[string]{{"capacity=1024", "capacity=1024/batch=32"}, {"capacity=16"}},
		Variants: []runner.Variant{Piped("queue.Bounded", boundedPipe), Piped("channel", channelPipe)},
	}
}

//go:noinline
func boundedPipe(c harness.Setup) Pipe {
	q, ctx := queue.NewBounded[int](c.Number("capacity")), context.Background()
	if batch := c.Number("batch"); batch > 0 {
		return batchPipe(q, batch)
	}
	return Pipe{
		Send: func(w *harness.Worker) (i int) {
			for ; w.More(i); i++ {
				_ = q.Send(ctx, i) // an item that fails to arrive is found out
				w.Think()
			}
			return i
		},
		Receive: func() (r Received) {
			for {
				n, err := q.Receive(ctx)
				if err != nil {
					return r
				}
				r.Add(n)
			}
		},
		Close: q.Close,
	}
}

//go:noinline
func batchPipe(q *queue.Bounded[int], size int) Pipe {
	ctx := context.Background()
	return Pipe{
		Send: func(w *harness.Worker) (i int) {
			for batch := make([]int, size); w.More(i); i += size {
				for j := range batch {
					batch[j] = i + j
					w.Think()
				}
				_, _ = q.SendBatch(ctx, batch) // an item that fails to arrive is found out
			}
			return i
		},
		Receive: func() (r Received) {
			for batch := make([]int, size); ; {
				got, err := q.ReceiveBatch(ctx, batch)
				if err != nil {
					return r
				}
				for _, n := range batch[:got] {
					r.Add(n)
				}
			}
		},
		Close: q.Close,
	}
}

// A channel has no batches, and goes item by item.
//
//go:noinline
func channelPipe(c harness.Setup) Pipe {
	ch := make(chan int, c.Number("capacity"))
	return Pipe{
		Send: func(w *harness.Worker) (i int) {
			for ; w.More(i); i++ {
				ch <- i
				w.Think()
			}
			return i
		},
		Receive: func() (r Received) {
			for n := range ch {
				r.Add(n)
			}
			return r
		},
		Close: func() { close(ch) },
	}
}
