package workload

import (
	"math"
	"sync/atomic"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

func floatAddQuestion() *runner.Question {
	return &runner.Question{
		Name: "floatadd", About: "adding to one shared sum of floats, as a metrics library does",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToEightfold, Thinks: someThought,
		Variants: inLayouts(floatAdds[l0], floatAdds[l1], floatAdds[l2], floatAdds[l3], floatAdds[l4], floatAdds[l5], floatAdds[l6], floatAdds[l7]),
	}
}

//go:noinline
func floatAdds[L layout]() []runner.Variant {
	return []runner.Variant{
		variant("FloatCounter", func(w *harness.Worker, c *atomics.FloatCounter) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				c.Add(1)
				w.Think()
			}
		}, func(c *atomics.FloatCounter) uint64 { return uint64(c.Load()) }),
		variant("Float64", func(w *harness.Worker, x *atomics.Float64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				x.Add(1)
				w.Think()
			}
		}, func(x *atomics.Float64) uint64 { return uint64(x.Load()) }),
		variant("casloop", func(w *harness.Worker, bits *atomic.Uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				for old := bits.Load(); !bits.CompareAndSwap(old, math.Float64bits(math.Float64frombits(old)+1)); {
					old = bits.Load()
				}
				w.Think()
			}
		}, func(bits *atomic.Uint64) uint64 { return uint64(math.Float64frombits(bits.Load())) }),
	}
}
