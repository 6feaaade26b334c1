package workload

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/runner"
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

func wordVariant(name string, loop func(*harness.Worker, *word)) runner.Variant {
	return variant(name, loop, (*word).total)
}

func wordQuestion(name, about string, variants ...runner.Variant) *runner.Question {
	return &runner.Question{Name: name, About: about, Core: true, Variants: variants, Modes: bothModes, Workers: upToCPUs, Thinks: someThought}
}

func fetchAddQuestion() *runner.Question {
	q := wordQuestion("fetchadd", "adding to one shared 64-bit word",
		wordVariant("intrinsic", func(w *harness.Worker, x *word) {
			for i := 0; w.More(i); i++ {
				atomic.AddUint64(&x.v, 1)
				w.Think()
			}
		}))
	q.Variants = append(append(q.Variants, assemblyFetchAdds()...),
		wordVariant("casloop", func(w *harness.Worker, x *word) {
			for i := 0; w.More(i); i++ {
				for old := atomic.LoadUint64(&x.v); !atomic.CompareAndSwapUint64(&x.v, old, old+1); {
					old = atomic.LoadUint64(&x.v)
				}
				w.Think()
			}
		}),
		wordVariant("u64sim", func(w *harness.Worker, x *word) {
			for i := 0; w.More(i); i++ {
				x.sim.Add(1)
				w.Think()
			}
		}),
		// It cannot return the old value, so it does not compete.
		reference(variant("counter", func(w *harness.Worker, c *atomics.Counter) {
			for i := 0; w.More(i); i++ {
				c.Add(1)
				w.Think()
			}
		}, func(c *atomics.Counter) uint64 { return uint64(c.Load()) })))
	return q
}

func exchangeQuestion() *runner.Question {
	q := wordQuestion("exchange", "swapping one shared 64-bit word",
		wordVariant("intrinsic", func(w *harness.Worker, x *word) {
			var balance uint64
			for i := 0; w.More(i); i++ {
				balance += 1 + atomic.SwapUint64(&x.v, uint64(i)) - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}))
	q.Variants = append(append(q.Variants, assemblyExchanges()...),
		wordVariant("casloop", func(w *harness.Worker, x *word) {
			var balance uint64
			for i := 0; w.More(i); i++ {
				old := atomic.LoadUint64(&x.v)
				for !atomic.CompareAndSwapUint64(&x.v, old, uint64(i)) {
					old = atomic.LoadUint64(&x.v)
				}
				balance += 1 + old - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}),
		wordVariant("u64sim", func(w *harness.Worker, x *word) {
			var balance uint64
			for i := 0; w.More(i); i++ {
				balance += 1 + x.sim.Swap(uint64(i)) - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}))
	return q
}
