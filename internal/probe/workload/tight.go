package workload

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/internal/probe/harness"
)

// A tightLoop runs a batch of one or more operations on a word. It has no call in it, so the
// compiler keeps everything in registers, as in package loops. A loop that calls
// the harness stores its counter each time round, and a locked instruction must
// wait for that store: it cost the intrinsic a fifth under contention. For the same
// reason the test is at the end, which saves a jump.
//
// It returns the result of its work, and what it adds to a word's balance.
type tightLoop func(v *uint64, ops, think int, work uint64) (_, balance uint64)

// run runs l for a whole sample.
func (l tightLoop) run(w *harness.Worker, v *uint64) (balance uint64) {
	_, think := w.Steps()
	var work uint64
	for i := 0; w.More(i); i += w.Batch(i) {
		var more uint64
		work, more = l(v, w.Batch(i), think, work)
		balance += more
	}
	w.Keep(work)
	return balance
}

func batched(l tightLoop) func(*harness.Worker, *word) {
	return func(w *harness.Worker, x *word) { x.balance.Add(l.run(w, &x.v)) }
}

//go:noinline
func addLoop[L layout](v *uint64, ops, think int, work uint64) (_, balance uint64) {
	shift[L]()
	for {
		atomic.AddUint64(v, 1)
		work = harness.Work(work, think)
		ops--
		if ops == 0 {
			return work, balance
		}
	}
}

//go:noinline
func addByCASLoop[L layout](v *uint64, ops, think int, work uint64) (_, balance uint64) {
	shift[L]()
	for {
		for old := atomic.LoadUint64(v); !atomic.CompareAndSwapUint64(v, old, old+1); {
			old = atomic.LoadUint64(v)
		}
		work = harness.Work(work, think)
		ops--
		if ops == 0 {
			return work, balance
		}
	}
}

//go:noinline
func swapLoop[L layout](v *uint64, ops, think int, work uint64) (_, balance uint64) {
	shift[L]()
	for {
		balance += 1 + atomic.SwapUint64(v, uint64(ops)) - uint64(ops)
		work = harness.Work(work, think)
		ops--
		if ops == 0 {
			return work, balance
		}
	}
}

//go:noinline
func swapByCASLoop[L layout](v *uint64, ops, think int, work uint64) (_, balance uint64) {
	shift[L]()
	for {
		old := atomic.LoadUint64(v)
		for !atomic.CompareAndSwapUint64(v, old, uint64(ops)) {
			old = atomic.LoadUint64(v)
		}
		balance += 1 + old - uint64(ops)
		work = harness.Work(work, think)
		ops--
		if ops == 0 {
			return work, balance
		}
	}
}

//go:noinline
func fenceLoop[L layout](v *uint64, ops, think int, work uint64) (_, balance uint64) {
	shift[L]()
	for {
		*v++
		barrier.Full()
		work = harness.Work(work, think)
		ops--
		if ops == 0 {
			return work, balance
		}
	}
}
