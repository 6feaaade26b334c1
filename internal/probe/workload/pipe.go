package workload

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// A Pipe carries numbers from the workers to as many other goroutines.
type Pipe struct {
	// Send sends 0, 1, 2 and so on while the worker has more to do, and returns how many it sent.
	Send func(w *harness.Worker) int
	// Receive takes numbers until the pipe is closed and empty.
	Receive func() Received
	Close   func()
}

// Received is what one goroutine has taken from a Pipe.
type Received struct{ Count, Sum uint64 }

// Add takes note of a number.
func (r *Received) Add(n int) {
	r.Count++
	r.Sum += uint64(n)
}

// Piped makes a variant in which each worker sends, and starts a goroutine that receives. An operation is one item.
func Piped(name string, newPipe func(harness.Setup) Pipe) runner.Variant {
	return runner.Variant{Name: name, New: func(c harness.Setup) (harness.Trial, error) {
		pipe := newPipe(c)
		var sending atomic.Int64
		var count, balance atomic.Uint64
		sending.Store(int64(c.Workers))
		return harness.Trial{
			Loop: func(w *harness.Worker) {
				var receiver sync.WaitGroup
				receiver.Go(func() {
					r := pipe.Receive()
					count.Add(r.Count)
					balance.Add(-r.Sum)
				})
				sent := uint64(pipe.Send(w))
				balance.Add(sent * (sent - 1) / 2)
				if sending.Add(-1) == 0 {
					pipe.Close()
				}
				receiver.Wait()
			},
			Check: func(ops uint64) error {
				if err := noneLost(count.Load(), ops); err != nil || balance.Load() == 0 {
					return err
				}
				return errors.New("an item arrived in place of another")
			},
		}, nil
	}}
}

// atEachEnd gives one pair, a goroutine for each CPU, and many more.
func atEachEnd(cpus int) runner.Axis[int] {
	return runner.Axis[int]{{1, max(2, cpus/2), max(32, 2*cpus)}, below(cpus/2, 4)}
}
