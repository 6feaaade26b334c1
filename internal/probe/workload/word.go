package workload

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/u64sim"
)

// A word is the target of the fetchadd and exchange questions.
//
// Each exchange puts in a number and takes one out. A worker adds to balance its
// count of operations, plus what it took, less what it put. If no value is lost
// or seen twice, the balance and the word's last value add up to the operations.
type word struct {
	_       [0]atomic.Int64
	v       uint64
	sim     u64sim.Uint64
	_       raw.Pad
	balance atomic.Uint64
}

func (x *word) total() uint64 { return x.v + x.sim.Load() + x.balance.Load() }

// wordVariant keeps the word at the round's address.
func wordVariant(name string, loop func(*harness.Worker, *word)) runner.Variant {
	return runner.Variant{Name: name, New: func(c harness.Setup) (harness.Trial, error) {
		x := as[word](c.Memory(sizeOf[word](c)))
		return harness.Trial{
			Loop:  func(w *harness.Worker) { loop(w, x) },
			Check: func(ops uint64) error { return noneLost(x.total(), ops) },
		}, nil
	}}
}

func wordQuestion(name, about string, variants []runner.Variant) *runner.Question {
	return &runner.Question{
		Name: name, About: about + "; a reference that ends in -call adds the cost of calling assembly from Go", Core: true, NeverSleeps: true,
		Variants: variants, Modes: bothModes, Workers: upToCPUs, Thinks: someThought, Slice: shortSlice,
	}
}

func fetchAddQuestion() *runner.Question {
	return wordQuestion("fetchadd", "adding to one shared 64-bit word", inLayouts(fetchAdds[l0], fetchAdds[l1], fetchAdds[l2], fetchAdds[l3], fetchAdds[l4], fetchAdds[l5], fetchAdds[l6], fetchAdds[l7]))
}

//go:noinline
func fetchAdds[L layout]() []runner.Variant {
	intrinsic := wordVariant("intrinsic", batched(addLoop[L]))
	return append(append([]runner.Variant{intrinsic}, assemblyFetchAdds[L]()...),
		wordVariant("casloop", batched(addByCASLoop[L])),
		wordVariant("u64sim", func(w *harness.Worker, x *word) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				x.sim.Add(1)
				w.Think()
			}
		}),
		// It cannot return the old value, so it does not compete.
		reference(variant("counter", func(w *harness.Worker, c *atomics.Counter) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				c.Add(1)
				w.Think()
			}
		}, func(c *atomics.Counter) uint64 { return uint64(c.Load()) })))
}

func exchangeQuestion() *runner.Question {
	return wordQuestion("exchange", "swapping one shared 64-bit word", inLayouts(exchanges[l0], exchanges[l1], exchanges[l2], exchanges[l3], exchanges[l4], exchanges[l5], exchanges[l6], exchanges[l7]))
}

//go:noinline
func exchanges[L layout]() []runner.Variant {
	intrinsic := wordVariant("intrinsic", batched(swapLoop[L]))
	return append(append([]runner.Variant{intrinsic}, assemblyExchanges[L]()...),
		wordVariant("casloop", batched(swapByCASLoop[L])),
		wordVariant("u64sim", func(w *harness.Worker, x *word) {
			var balance uint64
			shift[L]()
			for i := 0; w.More(i); i++ {
				balance += 1 + x.sim.Swap(uint64(i)) - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}))
}
