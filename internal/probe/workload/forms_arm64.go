//go:build !purego && !race

package workload

import (
	"github.com/spinwright/spinwright/arch/arm64"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// only returns the variants if the CPU has the feature.
func only(feature bool, variants ...runner.Variant) []runner.Variant {
	if feature {
		return variants
	}
	return nil
}

//go:noinline
func assemblyFetchAdds[L layout]() []runner.Variant {
	llsc := []runner.Variant{wholeAdd("llsc", loops.AddLLSC), callVariant("llsc", func(w *harness.Worker, x *word) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			arm64.FetchAdd64LLSC(&x.v, 1)
			w.Think()
		}
	})}
	lse := only(cpufeat.LSE, wholeAdd("lse", loops.AddLSE), callVariant("lse", func(w *harness.Worker, x *word) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			arm64.FetchAdd64LSE(&x.v, 1)
			w.Think()
		}
	}))
	return append(llsc, lse...)
}

//go:noinline
func assemblyExchanges[L layout]() []runner.Variant {
	llsc := []runner.Variant{wholeExchange("llsc", loops.SwapLLSC), callVariant("llsc", func(w *harness.Worker, x *word) {
		var balance uint64
		shift[L]()
		for i := 0; w.More(i); i++ {
			balance += 1 + arm64.Exchange64LLSC(&x.v, uint64(i)) - uint64(i)
			w.Think()
		}
		x.balance.Add(balance)
	})}
	lse := only(cpufeat.LSE, wholeExchange("lse", loops.SwapLSE), callVariant("lse", func(w *harness.Worker, x *word) {
		var balance uint64
		shift[L]()
		for i := 0; w.More(i); i++ {
			balance += 1 + arm64.Exchange64LSE(&x.v, uint64(i)) - uint64(i)
			w.Think()
		}
		x.balance.Add(balance)
	}))
	return append(llsc, lse...)
}

// LDAR waits for an earlier STLR, and LDAPR need not: the two references show what that costs.
//
//go:noinline
func assemblyFences[L layout]() []runner.Variant {
	always := []runner.Variant{wholeFence("dmb-ish", loops.DMBISH), reference(fenceVariant("stlr-ldar", func(w *harness.Worker, own *uint32) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			arm64.StoreRelease32(own, arm64.LoadAcquire32(own)+1)
			w.Think()
		}
	}))}
	return append(always, only(cpufeat.LRCPC, reference(fenceVariant("stlr-ldapr", func(w *harness.Worker, own *uint32) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			arm64.StoreRelease32(own, arm64.LoadAcquire32RCpc(own)+1)
			w.Think()
		}
	})))...)
}
