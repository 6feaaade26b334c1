package atomics_test

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/u64sim"
)

type number interface {
	uint32 | uint64 | int32 | int64
}

type integer[A any, T number] interface {
	*A
	Load() T
	LoadAcquire() T
	LoadRelaxed() T
	Store(T)
	StoreRelease(T)
	StoreRelaxed(T)
	Add(T) T
	FetchAdd(T) T
	Swap(T) T
	And(T) T
	Or(T) T
	Advance(T) T
	CompareAndSwap(old, new T) bool
	CompareExchange(old, new T) (T, bool)
}

func TestIntegers(t *testing.T) {
	t.Run("Uint32", conform[atomics.Uint32, uint32])
	t.Run("Uint64", conform[atomics.Uint64, uint64])
	t.Run("Int32", conform[atomics.Int32, int32])
	t.Run("Int64", conform[atomics.Int64, int64])
	t.Run("u64sim", conform[u64sim.Uint64, uint64])
}

func conform[A any, T number, P integer[A, T]](t *testing.T) {
	t.Run("like a plain integer", func(t *testing.T) {
		s := &struct {
			before uint32 // would misalign x on a 32-bit platform
			x      A
			after  uint32
		}{before: 0xa5a5a5a5, after: 0x5a5a5a5a}
		x, model, rng := P(&s.x), T(0), rand.New(rand.NewPCG(1, 2))
		for i := range 5000 {
			v, old := T(rng.Uint64()), model
			guess := []T{old, v}[rng.IntN(2)]
			ok := true
			switch i % 11 {
			case 0, 1, 2:
				[]func(T){x.Store, x.StoreRelease, x.StoreRelaxed}[i%11](v)
				model = v
			case 3:
				model, ok = old+v, x.Add(v) == old+v
			case 4:
				model, ok = old+v, x.FetchAdd(v) == old
			case 5:
				model, ok = v, x.Swap(v) == old
			case 6:
				model, ok = old&v, x.And(v) == old
			case 7:
				model, ok = old|v, x.Or(v) == old
			case 8:
				model, ok = max(old, v), x.Advance(v) == max(old, v)
			case 9:
				ok = x.CompareAndSwap(guess, ^v) == (guess == old)
			case 10:
				seen, swapped := x.CompareExchange(guess, ^v)
				ok = seen == old && swapped == (guess == old)
			}
			if i%11 >= 9 && guess == old {
				model = ^v
			}
			if !ok || x.Load() != model || x.LoadAcquire() != model || x.LoadRelaxed() != model {
				t.Fatalf("operation %d on %#x with %#x: right result %v, left %#x, want %#x", i%11, old, v, ok, x.Load(), model)
			}
		}
		if s.before != 0xa5a5a5a5 || s.after != 0x5a5a5a5a {
			t.Error("a neighbour was overwritten")
		}
		testkit.NoAllocs(t, func() { x.StoreRelease(x.Advance(x.FetchAdd(1))); x.CompareExchange(1, 2) })
	})
	t.Run("no lost update", func(t *testing.T) {
		x := P(new(A))
		calls := testkit.Hammer(t, 4, 10_000, func(int) {
			x.Add(1)
			x.Advance(x.FetchAdd(1))
			for old, done := T(0), false; !done; {
				was := old
				if old, done = x.CompareExchange(was, was+1); done != (old == was) {
					t.Errorf("CompareExchange(%d) = %d, %v", was, old, done)
				}
			}
		})
		if x.Load() != T(3*calls) {
			t.Errorf("%d after %d increments", x.Load(), 3*calls)
		}
	})
	t.Run("no torn value or undone store", func(t *testing.T) {
		x := P(new(A))
		testkit.Hammer(t, 2, 20_000, func(id int) {
			v := x.Load()
			if v != 0 && v != ^T(0) {
				t.Errorf("torn: %#x", v)
			}
			if id == 1 {
				x.CompareAndSwap(v, v)
			} else if x.StoreRelease(^v); x.Load() != ^v {
				t.Error("a store was undone")
			}
		})
	})
	t.Run("message passing", func(t *testing.T) {
		turn, data := P(new(A)), 0
		testkit.Parallel(t, 2, func(id int) {
			for i := id; i < testkit.Scale(20_000); i += 2 {
				for turn.LoadAcquire() != T(i) {
					runtime.Gosched()
				}
				if data != i {
					t.Errorf("turn %d saw data %d", i, data)
				}
				data++
				turn.StoreRelease(T(i + 1))
			}
		})
	})
}

func TestFlag(t *testing.T) {
	var f atomics.Flag
	if f.IsSet() || f.TestAndSet() || !f.IsSet() || !f.TestAndSet() {
		t.Fatal("wrong result")
	}
	f.Clear()
	count := 0
	calls := testkit.Hammer(t, 4, 10_000, func(int) {
		for f.TestAndSet() {
			runtime.Gosched()
		}
		count++
		f.Clear()
	})
	if count != calls {
		t.Errorf("%d of %d increments arrived", count, calls)
	}
}

func TestUint128(t *testing.T) {
	xs := make([]atomics.Uint128, 2) // one of each alignment
	for i := range xs {
		x := &xs[i]
		x.Store(1, 2)
		if lo, hi := x.Swap(3, 4); lo != 1 || hi != 2 || x.CompareAndSwap(3, 5, 0, 0) || x.CompareAndSwap(4, 3, 0, 0) || !x.CompareAndSwap(3, 4, 0, 0) {
			t.Fatalf("wrong result; swapped out %d, %d", lo, hi)
		}
		calls := testkit.Hammer(t, 4, 5000, func(int) {
			for done := false; !done; {
				lo, hi := x.Load()
				if hi != -lo {
					t.Errorf("torn: %#x, %#x", lo, hi)
				}
				done = x.CompareAndSwap(lo, hi, lo+1, hi-1)
			}
		})
		if lo, _ := x.Load(); lo != uint64(calls) {
			t.Errorf("%d after %d increments", lo, calls)
		}
		testkit.NoAllocs(t, func() { x.Store(x.Swap(x.Load())) })
	}
}

func TestUint128KeepsItsValueWhenMoved(t *testing.T) {
	xs := make([]atomics.Uint128, 8)
	for i := range uint64(7) {
		xs[i].Store(100+i, 200+i)
		copy(xs[i+1:], xs[i:i+1])
		if lo, hi := xs[i+1].Load(); lo != 100+i || hi != 200+i || !xs[i+1].CompareAndSwap(lo, hi, 0, 1) {
			t.Fatalf("move %d reads %d, %d", i, lo, hi)
		}
	}
}

func TestPadded(t *testing.T) {
	var p atomics.Padded[atomics.Uint64]
	before := unsafe.Offsetof(p.Value)
	if after := unsafe.Sizeof(p) - before - unsafe.Sizeof(p.Value); before < 128 || after < 128 {
		t.Errorf("padding is %d before and %d after", before, after)
	}
}

var _ *atomic.Pointer[int] = new(atomics.Pointer[int])
