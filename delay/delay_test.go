package delay_test

import (
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

func TestKinds(t *testing.T) {
	for i, name := range []string{"none", "loop", "pause", "tpause", "yield", "isb", "sb", "wfe"} {
		k, err := delay.ParseKind(name)
		if err != nil || k != delay.Kind(i) || k.String() != name {
			t.Errorf("ParseKind(%q) = %v, %v", name, k, err)
		}
		testkit.NoAllocs(t, k.Spin) // an unsupported kind must not fault
	}
	delay.Kind(200).Spin()
	_, err := delay.ParseKind("nap")
	testkit.ErrorHas(t, err, `"nap"`, "isb")
	if s := delay.Supported(); !slices.Contains(s, delay.Loop) || slices.Contains(s, delay.Pause) && slices.Contains(s, delay.ISB) {
		t.Errorf("Supported() = %v", s)
	}
}

func TestForIsNeverShort(t *testing.T) {
	for d := time.Nanosecond; d < 2*time.Millisecond; d *= 4 {
		for range 20 {
			watch := clock.Start()
			if delay.For(d); watch.Elapsed() < d {
				t.Fatalf("For(%v) was short", d)
			}
		}
	}
	testkit.NoAllocs(t, func() { delay.For(100); delay.For(-1); delay.Spin() })
}

func TestForUsesRealTimeInABubble(t *testing.T) {
	watch := clock.Start()
	synctest.Test(t, func(*testing.T) { delay.For(3 * time.Millisecond) })
	if watch.Elapsed() < 3*time.Millisecond {
		t.Error("For was short")
	}
}

func TestBackoff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // only a sleep moves this clock
		var b delay.Backoff
		start := time.Now()
		for b.Spin() {
		}
		if b.Wait(); b.Spin() || time.Since(start) != 0 {
			t.Error("the budget came back, or it slept before it yielded")
		}
		for range 1000 {
			b.Wait()
		}
		if slept := time.Since(start); slept < 400*time.Millisecond || slept > 1100*time.Millisecond {
			t.Errorf("1,000 waits slept for %v", slept)
		}
		if b.Reset(); b.Spin() != spin.Parallel() {
			t.Error("Reset did not restore the budget")
		}
	})
}

func TestBackoffDoesNotSpinOnOneCPU(t *testing.T) {
	defer spin.RefreshParallel()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if spin.RefreshParallel(); new(delay.Backoff).Spin() {
		t.Error("it spun")
	}
}

func BenchmarkFor(b *testing.B) {
	for d := time.Microsecond; d <= time.Millisecond; d *= 10 {
		b.Run(d.String(), func(b *testing.B) {
			var took []time.Duration
			for b.Loop() {
				watch := clock.Start()
				delay.For(d)
				took = append(took, watch.Elapsed())
			}
			slices.Sort(took)
			b.ReportMetric(100*(float64(took[len(took)/2])/float64(d)-1), "median-overshoot-%")
		})
	}
}
