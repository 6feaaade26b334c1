package workload

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/barrier"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/runner"
)

// fenceVariant gives each worker a word of its own. The loop stores its count
// of operations there, so that the fence has a store to wait for.
func fenceVariant(name string, loop func(w *harness.Worker, own *uint32)) runner.Variant {
	return variant(name, func(w *harness.Worker, total *atomic.Uint64) {
		own := &new(padded[uint32]).v
		loop(w, own)
		total.Add(uint64(*own))
	}, (*atomic.Uint64).Load)
}

func fenceQuestion() *runner.Question {
	return &runner.Question{
		Name: "fence", About: "a store and then a full barrier; the stores alone are references", Core: true,
		Modes:   bothModes,
		Workers: func(cpus int) runner.Axis[int] { return runner.Axis[int]{{1}, {cpus}} },
		Variants: append(assemblyFences(),
			fenceVariant("barrier.Full", func(w *harness.Worker, own *uint32) {
				for i := 0; w.More(i); i++ {
					*own++
					barrier.Full()
					w.Think()
				}
			}),
			reference(fenceVariant("store-seqcst", func(w *harness.Worker, own *uint32) {
				for i := 0; w.More(i); i++ {
					atomic.StoreUint32(own, uint32(i+1))
					w.Think()
				}
			})),
			reference(fenceVariant("store-release", func(w *harness.Worker, own *uint32) {
				for i := 0; w.More(i); i++ {
					raw.StoreRelease32(own, uint32(i+1))
					w.Think()
				}
			}))),
	}
}
