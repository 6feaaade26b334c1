package main

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

// byMethod makes a variant that runs the loop which the cell's parameter names.
func byMethod[T any](name string, loops map[string]func(*harness.Worker, *T)) runner.Variant {
	return runner.Variant{Name: name, New: func(c harness.Setup) (harness.Trial, error) {
		x := &new(atomics.Padded[T]).Value
		return harness.Trial{Loop: func(w *harness.Worker) { loops[c.Extra](w, x) }, Check: func(uint64) error { return nil }}, nil
	}}
}

// Eight loads an operation, or the loop's own alignment would be most of the time.
var ourMethods = map[string]func(*harness.Worker, *atomics.Uint64){
	"op=Load×8": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			_ = x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load()
		}
	},
	"op=Store": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Store(1)
		}
	},
	"op=Add": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Add(1)
		}
	},
	"op=Swap": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Swap(1)
		}
	},
	"op=CompareAndSwap": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.CompareAndSwap(0, 0)
		}
	},
	"op=And": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.And(1)
		}
	},
	"op=Or": func(w *harness.Worker, x *atomics.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Or(1)
		}
	},
}

var standardMethods = map[string]func(*harness.Worker, *atomic.Uint64){
	"op=Load×8": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			_ = x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load() + x.Load()
		}
	},
	"op=Store": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Store(1)
		}
	},
	"op=Add": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Add(1)
		}
	},
	"op=Swap": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Swap(1)
		}
	},
	"op=CompareAndSwap": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.CompareAndSwap(0, 0)
		}
	},
	"op=And": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.And(1)
		}
	},
	"op=Or": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Or(1)
		}
	},
}

var pacedLoops = map[string]func(*harness.Worker, *atomic.Uint64){
	"op=Add": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			x.Add(1)
			w.Hold()
			w.Think()
		}
	},
	"op=none": func(w *harness.Worker, _ *atomic.Uint64) {
		for i := 0; w.More(i); i++ {
			w.Hold()
			w.Think()
		}
	},
}

// These ask the harness once in a thousand operations.
var bareLoops = map[string]func(*harness.Worker, *atomic.Uint64){
	"op=Add": func(w *harness.Worker, x *atomic.Uint64) {
		for i := 0; w.More(i); i += 1000 {
			for range 1000 {
				x.Add(1)
			}
		}
	},
	"op=none": func(w *harness.Worker, _ *atomic.Uint64) {
		for i := 0; w.More(i); i += 1000 {
			for range 1000 {
			}
		}
	},
}

func atomicRaces() []race {
	one := []int{1}
	fences := question("fence", "barrier.Full against the other full fences", harness.Goroutine, one, noWork, builtin("fence", "barrier.Full"))
	for _, v := range builtins("fence") {
		if !v.Reference && v.Name != "barrier.Full" {
			fences.Variants = append(fences.Variants, v)
		}
	}
	return []race{
		question("atomics", "atomics.Uint64 against sync/atomic's", harness.Goroutine, one, noWork,
			byMethod("atomics", ourMethods), byMethod("sync.atomic", standardMethods),
		).with("op=Load×8", "op=Store", "op=Add", "op=Swap", "op=CompareAndSwap", "op=And", "op=Or"),
		question("store", "StoreRelease against Store", harness.Goroutine, one, noWork, builtin("fence", "store-release"), builtin("fence", "store-seqcst")),
		fences,
		question("harness", "a loop in the harness against a bare one", harness.Goroutine, one, noWork,
			byMethod("harness", pacedLoops), byMethod("bare", bareLoops)).with("op=Add", "op=none"),
	}
}
