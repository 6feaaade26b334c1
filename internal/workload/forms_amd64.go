//go:build !purego && !race

package workload

import (
	"github.com/spinwright/spinwright/arch/amd64"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/runner"
)

//go:noinline
func assemblyFetchAdds() []runner.Variant {
	return []runner.Variant{wordVariant("xadd", func(w *harness.Worker, x *word) {
		for i := 0; w.More(i); i++ {
			amd64.FetchAdd64(&x.v, 1)
			w.Think()
		}
	})}
}

//go:noinline
func assemblyExchanges() []runner.Variant {
	return []runner.Variant{wordVariant("xchg", func(w *harness.Worker, x *word) {
		var balance uint64
		for i := 0; w.More(i); i++ {
			balance += 1 + amd64.Exchange64(&x.v, uint64(i)) - uint64(i)
			w.Think()
		}
		x.balance.Add(balance)
	})}
}

//go:noinline
func assemblyFences() []runner.Variant {
	return []runner.Variant{
		fenceVariant("mfence", func(w *harness.Worker, own *uint32) {
			for i := 0; w.More(i); i++ {
				*own++
				amd64.MFence()
				w.Think()
			}
		}),
		fenceVariant("locked-nop", func(w *harness.Worker, own *uint32) {
			for i := 0; w.More(i); i++ {
				*own++
				amd64.LockedNop()
				w.Think()
			}
		}),
	}
}
