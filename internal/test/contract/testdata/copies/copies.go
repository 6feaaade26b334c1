// Package copies is all mistakes, for go vet to report.
package copies

import (
	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/queue"
	"github.com/spinwright/spinwright/rcu"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/u64sim"
)

func copyUint32(atomics.Uint32)                 {}
func copyUint64(atomics.Uint64)                 {}
func copyInt32(atomics.Int32)                   {}
func copyInt64(atomics.Int64)                   {}
func copyFlag(atomics.Flag)                     {}
func copyUint128(atomics.Uint128)               {}
func copyCounter(atomics.Counter)               {}
func copyPadded(atomics.Padded[atomics.Uint32]) {}
func copySim(u64sim.Uint64)                     {}
func copyTAS(tas.Lock)                          {}
func copySeq(tas.Seq[int])                      {}
func copyRW(lwlock.RWMutex)                     {}
func copySharded(lwlock.Sharded)                {}
func copyStriped(tas.Striped[int])              {}
func copyCond(tas.Cond)                         {}
func copyBounded(queue.Bounded[int])            {}
func copyLW(lwlock.Lock)                        {}
func copyFloat64(atomics.Float64)               {}
func copyFloatCounter(atomics.FloatCounter)     {}
func copyRCU(rcu.Value[int])                    {}
