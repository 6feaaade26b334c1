//go:build !purego && !race

package workload

import (
	"github.com/spinwright/spinwright/arch/amd64"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/loops"
	"github.com/spinwright/spinwright/internal/probe/runner"
)

//go:noinline
func assemblyFetchAdds[L layout]() []runner.Variant {
	return []runner.Variant{wholeAdd("xadd", loops.XAdd), callVariant("xadd", func(w *harness.Worker, x *word) {
		shift[L]()
		for i := 0; w.More(i); i++ {
			amd64.FetchAdd64(&x.v, 1)
			w.Think()
		}
	})}
}

//go:noinline
func assemblyExchanges[L layout]() []runner.Variant {
	return []runner.Variant{wholeExchange("xchg", loops.XChg), callVariant("xchg", func(w *harness.Worker, x *word) {
		var balance uint64
		shift[L]()
		for i := 0; w.More(i); i++ {
			balance += 1 + amd64.Exchange64(&x.v, uint64(i)) - uint64(i)
			w.Think()
		}
		x.balance.Add(balance)
	})}
}

func assemblyFences[L layout]() []runner.Variant {
	return []runner.Variant{wholeFence("mfence", loops.MFence), wholeFence("locked-nop", loops.LockedNop)}
}
