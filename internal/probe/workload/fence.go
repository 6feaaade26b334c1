package workload

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
)

// fenceVariant gives each worker a word of its own. The loop stores its count
// of operations there, so that the fence has a store to wait for.
func fenceVariant[T uint32 | uint64](name string, loop func(w *harness.Worker, own *T)) runner.Variant {
	return variant(name, func(w *harness.Worker, total *atomic.Uint64) {
		own := &new(padded[T]).v
		loop(w, own)
		total.Add(uint64(*own))
	}, (*atomic.Uint64).Load)
}

func fenceQuestion() *runner.Question {
	return &runner.Question{
		Name: "fence", About: "a store and then a full barrier; the stores alone are references", Core: true, NeverSleeps: true,
		Modes:    bothModes,
		Workers:  func(cpus int) runner.Axis[int] { return runner.Axis[int]{{1}, {cpus}} },
		Slice:    shortSlice,
		Variants: inLayouts(fences[l0], fences[l1], fences[l2], fences[l3], fences[l4], fences[l5], fences[l6], fences[l7]),
	}
}

//go:noinline
func fences[L layout]() []runner.Variant {
	return append(assemblyFences[L](),
		fenceVariant("barrier.Full", func(w *harness.Worker, own *uint64) { tightLoop(fenceLoop[L]).run(w, own) }),
		reference(fenceVariant("store-seqcst", func(w *harness.Worker, own *uint32) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				atomic.StoreUint32(own, uint32(i+1))
				w.Think()
			}
		})),
		reference(fenceVariant("store-release", func(w *harness.Worker, own *uint32) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				raw.StoreRelease32(own, uint32(i+1))
				w.Think()
			}
		})))
}
