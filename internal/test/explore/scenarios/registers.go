//go:build explore

package main

import (
	"slices"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/tas"
	"github.com/spinwright/spinwright/u64sim"
)

// A value is two halves, which are equal unless it is torn.
type value [2]uint32

// A register is an atomic value that is made of smaller operations.
type register struct {
	load  func() value
	store func(value)
	swap  func(value) value
	cas   func(old, new value) bool
}

func registerScenarios() (scenarios []scenario) {
	for _, r := range []struct {
		name string
		new  func() register
	}{{"u64sim", newU64Sim}, {"uint128", newUint128}, {"seq", newSeq}} {
		scenarios = append(scenarios,
			scenario{r.name + "/linearizable", 60, func() { linearizable(r.new()) }},
			scenario{r.name + "/ordering", 20, func() { ordering(r.new(), r.new()) }})
	}
	return scenarios
}

func newU64Sim() register {
	x := new(u64sim.Uint64)
	pack := func(v value) uint64 { return uint64(v[0])<<32 | uint64(v[1]) }
	unpack := func(n uint64) value { return value{uint32(n >> 32), uint32(n)} }
	return register{
		load:  func() value { return unpack(x.Load()) },
		store: func(v value) { x.Store(pack(v)) },
		swap:  func(v value) value { return unpack(x.Swap(pack(v))) },
		cas:   func(old, v value) bool { return x.CompareAndSwap(pack(old), pack(v)) },
	}
}

func newUint128() register {
	x := new(atomics.Uint128)
	unpack := func(lo, hi uint64) value { return value{uint32(lo), uint32(hi)} }
	return register{
		load:  func() value { return unpack(x.Load()) },
		store: func(v value) { x.Store(uint64(v[0]), uint64(v[1])) },
		swap:  func(v value) value { return unpack(x.Swap(uint64(v[0]), uint64(v[1]))) },
		cas: func(old, v value) bool {
			return x.CompareAndSwap(uint64(old[0]), uint64(old[1]), uint64(v[0]), uint64(v[1]))
		},
	}
}

func newSeq() register {
	type words [2]uint64 // so that it takes two stores on any platform
	x := tas.NewSeq[words]()
	pack := func(v value) words { return words{uint64(v[0]), uint64(v[1])} }
	unpack := func(w words) value { return value{uint32(w[0]), uint32(w[1])} }
	update := func(f func(value) value) (old value) {
		x.Update(func(w *words) {
			old = unpack(*w)
			*w = pack(f(old))
		})
		return old
	}
	return register{
		load:  func() value { return unpack(x.Load()) },
		store: func(v value) { x.Store(pack(v)) },
		swap:  func(v value) value { return update(func(value) value { return v }) },
		cas: func(want, v value) bool {
			return want == update(func(old value) value {
				if old == want {
					return v
				}
				return old
			})
		},
	}
}

// An event is one operation, with when it began and ended.
type event struct {
	began, ended int
	// apply gives the next state of a sequential register, if the operation's result fits this one.
	apply func(state value) (value, bool)
}

// linearizable runs any three operations at once, and looks for an order of them that explains their results.
func linearizable(r register) {
	var history []event
	var clock int
	record := func(operation func() func(value) (value, bool)) {
		clock++
		e := event{began: clock}
		e.apply = operation()
		clock++
		e.ended = clock
		history = append(history, e)
	}
	load := func() func(value) (value, bool) {
		seen := r.load()
		return func(state value) (value, bool) { return state, seen == state }
	}
	kind := 0
	for thread := range uint32(3) {
		mine := value{thread + 1, thread + 1}
		operations := []func() func(value) (value, bool){
			load,
			func() func(value) (value, bool) {
				r.store(mine)
				return func(value) (value, bool) { return mine, true }
			},
			func() func(value) (value, bool) {
				old := r.swap(mine)
				return func(state value) (value, bool) { return mine, old == state }
			},
			func() func(value) (value, bool) {
				if r.cas(value{}, mine) {
					return func(state value) (value, bool) { return mine, state == value{} }
				}
				return func(state value) (value, bool) { return state, state != value{} }
			},
		}
		kind += explore.Choose(len(operations) - kind) // threads start in any order
		operation := operations[kind]
		explore.Go(func() { record(operation) })
	}
	explore.Join()
	record(load)
	explore.Assert(explains(history, value{}), "some order of the operations explains their results")
}

func explains(history []event, state value) bool {
	for i, e := range history {
		mayBeFirst := !slices.ContainsFunc(history, func(other event) bool { return other.ended < e.began })
		if next, fits := e.apply(state); mayBeFirst && fits && explains(slices.Delete(slices.Clone(history), i, i+1), next) {
			return true
		}
	}
	return len(history) == 0
}

// ordering runs message passing and store buffering on two registers.
func ordering(x, y register) {
	one := value{1, 1}
	var message explore.Data
	var sawX, sawY bool
	explore.Go(func() {
		message.Set(1)
		x.store(one)
		sawY = y.load() == one
	})
	y.store(one)
	sawX = x.load() == one
	explore.Assert(!sawX || message.Get() == 1, "a value comes after what was written before it")
	explore.Join()
	explore.Assert(sawX || sawY, "one of the two stores is seen")
}
