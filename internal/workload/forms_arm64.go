//go:build !purego && !race

package workload

import (
	"github.com/spinwright/spinwright/arch/arm64"
	"github.com/spinwright/spinwright/internal/cpufeat"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/runner"
)

// andIf returns always, and also optional if the CPU has the feature.
func andIf(feature bool, optional runner.Variant, always ...runner.Variant) []runner.Variant {
	if feature {
		return append(always, optional)
	}
	return always
}

//go:noinline
func assemblyFetchAdds() []runner.Variant {
	return andIf(cpufeat.LSE,
		wordVariant("lse", func(w *harness.Worker, x *word) {
			for i := 0; w.More(i); i++ {
				arm64.FetchAdd64LSE(&x.v, 1)
				w.Think()
			}
		}),
		wordVariant("llsc", func(w *harness.Worker, x *word) {
			for i := 0; w.More(i); i++ {
				arm64.FetchAdd64LLSC(&x.v, 1)
				w.Think()
			}
		}))
}

//go:noinline
func assemblyExchanges() []runner.Variant {
	return andIf(cpufeat.LSE,
		wordVariant("lse", func(w *harness.Worker, x *word) {
			var balance uint64
			for i := 0; w.More(i); i++ {
				balance += 1 + arm64.Exchange64LSE(&x.v, uint64(i)) - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}),
		wordVariant("llsc", func(w *harness.Worker, x *word) {
			var balance uint64
			for i := 0; w.More(i); i++ {
				balance += 1 + arm64.Exchange64LLSC(&x.v, uint64(i)) - uint64(i)
				w.Think()
			}
			x.balance.Add(balance)
		}))
}

// LDAR waits for an earlier STLR, and LDAPR need not: the two references show what that costs.
//
//go:noinline
func assemblyFences() []runner.Variant {
	return andIf(cpufeat.LRCPC,
		reference(fenceVariant("stlr-ldapr", func(w *harness.Worker, own *uint32) {
			for i := 0; w.More(i); i++ {
				arm64.StoreRelease32(own, arm64.LoadAcquire32RCpc(own)+1)
				w.Think()
			}
		})),
		fenceVariant("dmb-ish", func(w *harness.Worker, own *uint32) {
			for i := 0; w.More(i); i++ {
				*own++
				arm64.DMBISH()
				w.Think()
			}
		}),
		reference(fenceVariant("stlr-ldar", func(w *harness.Worker, own *uint32) {
			for i := 0; w.More(i); i++ {
				arm64.StoreRelease32(own, arm64.LoadAcquire32(own)+1)
				w.Think()
			}
		})))
}
