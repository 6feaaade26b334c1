//go:build (amd64 || arm64) && !purego && !race

package workload

import (
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// callVariant measures an instruction as a Go program gets it from package arch.
// The call is not the instruction's cost, so it does not compete.
func callVariant(name string, loop func(*harness.Worker, *word)) runner.Variant {
	return reference(wordVariant(name+"-call", loop))
}

// runWord runs a loop of assembly for a whole sample. It returns the operations, and their balance.
func runWord(w *harness.Worker, c harness.Setup, loop loops.Word, target *uint64) (ops, balance uint64) {
	s := newState(w)
	inGo := c.Think > loops.MaxWork
	if inGo {
		s.Think = 0
	}
	i := 0
	for w.More(i) {
		s.Ops = w.Batch(i)
		if inGo {
			s.Ops = 1
		}
		i += s.Ops
		loop.Run(c.Layout(), target, s)
		if inGo {
			w.Think()
		}
	}
	return uint64(i), s.Balance
}

// withSetup makes a variant from one that depends on the sample.
func withSetup(name string, variant func(harness.Setup) runner.Variant) runner.Variant {
	return runner.Variant{Name: name, New: func(c harness.Setup) (harness.Trial, error) { return variant(c).New(c) }}
}

func wholeAdd(name string, loop loops.Word) runner.Variant {
	return withSetup(name, func(c harness.Setup) runner.Variant {
		return wordVariant(name, func(w *harness.Worker, x *word) { runWord(w, c, loop, &x.v) })
	})
}

func wholeExchange(name string, loop loops.Word) runner.Variant {
	return withSetup(name, func(c harness.Setup) runner.Variant {
		return wordVariant(name, func(w *harness.Worker, x *word) {
			ops, balance := runWord(w, c, loop, &x.v)
			x.balance.Add(ops + balance)
		})
	})
}

func wholeFence(name string, loop loops.Word) runner.Variant {
	return withSetup(name, func(c harness.Setup) runner.Variant {
		return fenceVariant(name, func(w *harness.Worker, own *uint64) { runWord(w, c, loop, own) })
	})
}
