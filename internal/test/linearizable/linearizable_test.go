// Package linearizable checks histories of the atomics and the queue with Porcupine. It is a module
// of its own, so that users do not inherit that dependency.
package linearizable

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/u64sim"
)

// A value has two halves that are equal unless it is torn.
type value [2]uint32

type register struct {
	load  func() value
	store func(value)
	swap  func(value) value
	cas   func(old, new value) bool
}

// An event is one operation with its result.
type event struct {
	op            int
	old, new, saw value
	swapped       bool
}

var registerModel = porcupine.Model{
	Init: func() any { return value{} },
	Step: func(state, input, _ any) (bool, any) {
		v, e := state.(value), input.(event)
		switch e.op {
		case 0:
			return e.saw == v, v
		case 1:
			return true, e.new
		case 2:
			return e.saw == v, e.new
		}
		if v == e.old {
			return e.swapped, e.new
		}
		return !e.swapped, v
	},
}

func linearizable(t *testing.T, r register, seed uint64) bool {
	const clients, ops = 3, 300
	r.store(value{})
	var clock, arrived atomic.Int64
	histories := make([][]porcupine.Operation, clients)
	testkit.Parallel(t, clients, func(id int) {
		rng := rand.New(rand.NewPCG(seed, uint64(id)))
		for arrived.Add(1); arrived.Load() < clients; {
			runtime.Gosched()
		}
		for range ops {
			a, b := rng.Uint32N(3), rng.Uint32N(3)
			e, call := event{op: rng.IntN(4), old: value{a, a}, new: value{b, b}}, clock.Add(1)
			switch e.op {
			case 0:
				e.saw = r.load()
			case 1:
				r.store(e.new)
			case 2:
				e.saw = r.swap(e.new)
			case 3:
				e.swapped = r.cas(e.old, e.new)
			}
			histories[id] = append(histories[id], porcupine.Operation{ClientId: id, Input: e, Call: call, Return: clock.Add(1)})
		}
	})
	return porcupine.CheckOperations(registerModel, slices.Concat(histories...))
}

func packed(load func() uint64, store func(uint64), swap func(uint64) uint64, cas func(old, new uint64) bool) register {
	pack := func(v value) uint64 { return uint64(v[0])<<32 | uint64(v[1]) }
	unpack := func(v uint64) value { return value{uint32(v >> 32), uint32(v)} }
	return register{
		func() value { return unpack(load()) }, func(v value) { store(pack(v)) },
		func(v value) value { return unpack(swap(pack(v))) }, func(old, new value) bool { return cas(pack(old), pack(new)) },
	}
}

func TestLinearizable(t *testing.T) {
	var sim u64sim.Uint64
	var wide atomics.Uint128
	var float atomics.Float64
	narrow := func(lo, hi uint64) value { return value{uint32(lo), uint32(hi)} }
	seq := tas.NewSeq[[2]uint64]()
	seqSwap := func(f func(value) value) (old value) {
		seq.Update(func(v *[2]uint64) {
			old = narrow(v[0], v[1])
			*v = [2]uint64{uint64(f(old)[0]), uint64(f(old)[1])}
		})
		return old
	}
	for name, r := range map[string]register{
		"u64sim.Uint64": packed(sim.Load, sim.Store, sim.Swap, sim.CompareAndSwap),
		"atomics.Float64": packed(
			func() uint64 { return math.Float64bits(float.Load()) },
			func(v uint64) { float.Store(math.Float64frombits(v)) },
			func(v uint64) uint64 { return math.Float64bits(float.Swap(math.Float64frombits(v))) },
			func(old, v uint64) bool {
				return float.CompareAndSwap(math.Float64frombits(old), math.Float64frombits(v))
			}),
		"atomics.Uint128": {
			func() value { return narrow(wide.Load()) },
			func(v value) { wide.Store(uint64(v[0]), uint64(v[1])) },
			func(v value) value { return narrow(wide.Swap(uint64(v[0]), uint64(v[1]))) },
			func(old, new value) bool {
				return wide.CompareAndSwap(uint64(old[0]), uint64(old[1]), uint64(new[0]), uint64(new[1]))
			},
		},
		"tas.Seq": {
			func() value { v := seq.Load(); return narrow(v[0], v[1]) },
			func(v value) { seq.Store([2]uint64{uint64(v[0]), uint64(v[1])}) },
			func(v value) value { return seqSwap(func(value) value { return v }) },
			func(old, new value) bool {
				return old == seqSwap(func(v value) value { return map[bool]value{true: new, false: v}[v == old] })
			},
		},
	} {
		for seed := range uint64(testkit.Scale(100)) {
			if !linearizable(t, r, seed) {
				t.Fatalf("%s: history %d is not linearizable", name, seed)
			}
		}
	}
}

// wantOrderToMatter checks two calls that fit the model only if the second takes effect first.
func wantOrderToMatter[T event | queueCall](t *testing.T, model porcupine.Model, first, second T) {
	t.Helper()
	for _, overlap := range []bool{true, false} {
		history := []porcupine.Operation{{Input: first, Call: 1, Return: 3}, {ClientId: 1, Input: second, Call: 4, Return: 5}}
		if overlap {
			history[1].Call = 2
		}
		if porcupine.CheckOperations(model, history) != overlap {
			t.Errorf("%+v and %+v are misjudged where their overlap is %v", first, second, overlap)
		}
	}
}

func TestCheckerRejectsABrokenRegister(t *testing.T) {
	store := event{op: 1, new: value{1, 1}}
	for _, stale := range []event{{op: 0}, {op: 2}, {op: 3, swapped: true}} {
		wantOrderToMatter(t, registerModel, store, stale)
	}
}
