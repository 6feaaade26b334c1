package atomics_test

import (
	"math"
	"testing"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

var oddFloats = []float64{
	0, math.Copysign(0, -1), 1, -1.5, math.SmallestNonzeroFloat64, math.MaxFloat64, math.Inf(1), math.Inf(-1),
	math.NaN(), math.Float64frombits(0xfff8_0000_0000_0123),
}

func sameBits(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }

func TestFloat64OnEveryPairOfOddValues(t *testing.T) {
	s := &struct {
		_ uint32 // would misalign x on a 32-bit platform
		x atomics.Float64
	}{}
	x := &s.x
	for _, old := range oddFloats {
		for _, v := range oddFloats {
			higher := old
			if v > old {
				higher = v
			}
			for name, isRight := range map[string]func() bool{
				"Swap":    func() bool { return sameBits(x.Swap(v), old) && sameBits(x.Load(), v) },
				"Advance": func() bool { return sameBits(x.Advance(v), higher) && sameBits(x.Load(), higher) },
				"Add": func() bool {
					sum := x.Add(v)
					return sameBits(x.Load(), sum) && (sameBits(sum, old+v) || math.IsNaN(sum) && math.IsNaN(old+v))
				},
				"CompareAndSwap": func() bool {
					swapped := x.CompareAndSwap(v, 7)
					return swapped == sameBits(old, v) && swapped == (x.Load() == 7)
				},
			} {
				if x.Store(old); !isRight() {
					t.Errorf("%s(%v) on %v left %v", name, v, old, x.Load())
				}
			}
		}
	}
	testkit.NoAllocs(t, func() { x.Advance(x.Add(1)) })
}

func TestFloat64LosesNoUpdate(t *testing.T) {
	var sum, highest atomics.Float64
	calls := testkit.Hammer(t, 4, 10_000, func(int) {
		if n := sum.Add(0.5); highest.Advance(n) < n || highest.Load() < n {
			t.Errorf("the mark fell below %v", n)
		}
	})
	if want := float64(calls) / 2; sum.Load() != want || highest.Load() != want {
		t.Errorf("%v and %v, want %v", sum.Load(), highest.Load(), want)
	}
}
