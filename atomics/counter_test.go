package atomics

import (
	"math"
	"sync"
	"testing"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

type counter[N int64 | float64] interface {
	Add(N)
	Load() N
	Drain() N
}

// On one CPU adds may never collide, so each suite also runs with the shards made.
func TestCounters(t *testing.T) {
	var spreadInts Counter
	var spreadFloats FloatCounter
	spreadInts.sum.spread()
	spreadFloats.sum.spread()
	t.Run("Counter", counts[int64](new(Counter)))
	t.Run("Counter with shards", counts[int64](&spreadInts))
	t.Run("FloatCounter", counts[float64](new(FloatCounter)))
	t.Run("FloatCounter with shards", counts[float64](&spreadFloats))
}

func counts[N int64 | float64](c counter[N]) func(*testing.T) {
	return func(t *testing.T) {
		calls := testkit.Hammer(t, 8, 50_000, func(int) { c.Add(3); c.Add(-1) })
		if sum := c.Load(); sum != 2*N(calls) || c.Drain() != sum || c.Load() != 0 {
			t.Errorf("sum %v, want %v, and %v after Drain", sum, 2*calls, c.Load())
		}
		var mu sync.Mutex
		var drained N
		calls = testkit.Hammer(t, 4, 20_000, func(id int) {
			if c.Add(1); id%2 == 0 {
				n := c.Drain()
				mu.Lock()
				drained += n
				mu.Unlock()
			}
		})
		if drained+c.Load() != N(calls) {
			t.Errorf("%v drained and %v left, of %d", drained, c.Load(), calls)
		}
		testkit.NoAllocs(t, func() { c.Add(c.Load() - c.Drain()) })
	}
}

func TestFloatCounterRecoversFromWhatIsNoNumber(t *testing.T) {
	for _, odd := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		var c FloatCounter
		testkit.Hammer(t, 4, 5000, func(int) { c.Add(odd); c.Add(1) })
		if sum := c.Drain(); sum != odd && !(math.IsNaN(sum) && math.IsNaN(odd)) {
			t.Errorf("a sum of %v is %v", odd, sum)
		}
		if c.Add(0.5); c.Load() != 0.5 {
			t.Errorf("%v was left after %v", c.Load(), odd)
		}
	}
}

func TestShardsFillTheirLines(t *testing.T) {
	for _, size := range []uintptr{unsafe.Sizeof(cell[Int64]{}), unsafe.Sizeof(cell[Float64]{}), unsafe.Sizeof(shards[Int64]{})} {
		if size != raw.LinePad {
			t.Errorf("%d bytes", size)
		}
	}
}
