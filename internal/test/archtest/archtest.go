// Package archtest is the conformance suite for the functions in arch.
package archtest

import (
	"runtime"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

type word interface{ uint32 | uint64 }

// Need skips the test unless the CPU has what the forms, delays or features need.
func Need(t *testing.T, needs ...string) {
	t.Helper()
	features := map[string]string{"LSE": "lse", "lse2": "lse2", "lrcpc": "lrcpc", "sb": "sb", "wfe": "evtstrm", "tpause": "waitpkg", "cx16": "cx16", "avx": "avx"}
	for _, need := range needs {
		if feature, ok := features[need]; ok && !cpufeat.Has(feature) {
			t.Skip("no " + feature)
		}
	}
}

// guarded returns a zero word between two others, which must not change.
func guarded[T word](t *testing.T) *T {
	words := &[3]T{^T(0) / 3, 0, ^T(0) / 3}
	t.Cleanup(func() {
		if words[0] != ^T(0)/3 || words[2] != ^T(0)/3 {
			t.Errorf("a neighbour was overwritten: %#x", *words)
		}
	})
	return &words[1]
}

// Moves tests a load and a store.
func Moves[T word](t *testing.T, need string, load func(*T) T, store func(*T, T)) {
	t.Run("moves", func(t *testing.T) {
		Need(t, need)
		x := guarded[T](t)
		for v := T(1); v != 0; v <<= 1 {
			if store(x, ^v); *x != ^v || load(x) != ^v {
				t.Fatalf("stored %#x, holds %#x, loaded %#x", ^v, *x, load(x))
			}
		}
	})
}

// Words tests the read-modify-write operations of one width and form.
func Words[T word](t *testing.T, name, form string, add, swap func(*T, T) T, cas func(*T, T, T) T) {
	t.Run(name, func(t *testing.T) {
		Need(t, form)
		x := guarded[T](t)
		top := ^(^T(0) >> 1)
		steps := []struct{ got, want T }{
			{add(x, top-1), 0}, {add(x, 2), top - 1}, {swap(x, ^T(0)), top + 1}, {add(x, 6), ^T(0)},
			{cas(x, top+5, 9), 5}, {cas(x, 5, top), 5}, {cas(x, 0, 1), top}, {swap(x, 0), top},
		}
		for i, s := range steps {
			if s.got != s.want {
				t.Errorf("step %d returned %#x, want %#x", i, s.got, s.want)
			}
		}
		var drained atomic.Uint64
		calls := testkit.Hammer(t, 4, 10_000, func(int) {
			add(x, 1)
			for old, seen := T(0), cas(x, 0, 1); seen != old; {
				old, seen = seen, cas(x, seen, seen+1)
			}
			drained.Add(uint64(swap(x, 0)))
		})
		if got := drained.Load(); got != 2*uint64(calls) {
			t.Errorf("%d of %d increments arrived", got, 2*calls)
		}
	})
}

// Loop tests a polling loop.
func Loop[T word](t *testing.T, name, form, delay string, acquire func(*T, int) bool, release func(*T, T)) {
	t.Run(name, func(t *testing.T) {
		Need(t, form, delay)
		x := guarded[T](t)
		if !acquire(x, 1) || *x != 1 {
			t.Fatalf("a free word became %d", *x)
		}
		for _, polls := range []int{-1, 0, 1, 3} {
			if acquire(x, polls) || *x != 1 {
				t.Fatalf("took a held word in %d polls", polls)
			}
		}
		if *x = ^(^T(0) >> 1); acquire(x, 1) {
			t.Fatal("the top bit was not compared")
		}
		release(x, 0)
		count := 0
		calls := testkit.Hammer(t, 2, 2000, func(int) {
			for !acquire(x, 8) {
				runtime.Gosched()
			}
			race.Acquire(unsafe.Pointer(x))
			count++
			raw.Checkpoint()
			race.Release(unsafe.Pointer(x))
			release(x, 0)
		})
		if count != calls {
			t.Errorf("%d of %d increments arrived", count, calls)
		}
	})
}

// Wide tests one set of 128-bit operations.
func Wide(t *testing.T, load func(*[2]uint64) (lo, hi uint64), store func(*[2]uint64, uint64, uint64), cas func(*[2]uint64, uint64, uint64, uint64, uint64) bool, needs ...string) {
	t.Run(needs[0], func(t *testing.T) {
		Need(t, needs...)
		words := new([3]uint64)
		x := (*[2]uint64)(words[uintptr(unsafe.Pointer(words))%16/8:])
		store(x, 1, 2)
		if cas(x, 1, 3, 7, 8) || cas(x, 3, 2, 7, 8) || *x != [2]uint64{1, 2} || !cas(x, 1, 2, 7, 8) {
			t.Fatalf("compare-and-swap is wrong: %v", *x)
		}
		if lo, hi := load(x); lo != 7 || hi != 8 {
			t.Fatalf("loaded %d, %d", lo, hi)
		}
		store(x, 0, 0)
		calls := testkit.Hammer(t, 3, 5000, func(int) {
			for lo, hi := load(x); !cas(x, lo, hi, lo+1, hi+1); {
				lo, hi = load(x)
			}
		})
		if *x != [2]uint64{uint64(calls), uint64(calls)} {
			t.Errorf("%v after %d increments", *x, calls)
		}
		testkit.Hammer(t, 2, 5000, func(id int) {
			lo, hi := load(x)
			if lo != hi {
				t.Errorf("torn: %d, %d", lo, hi)
			}
			store(x, lo+uint64(id), lo+uint64(id))
		})
	})
}
