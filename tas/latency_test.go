package tas_test

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/test/locktest"
	"github.com/spinwright/spinwright/tas"
)

func reportSpread(b *testing.B, waits []time.Duration) {
	slices.Sort(waits)
	for unit, at := range map[string]int{"median-ms": len(waits) / 2, "p99-ms": len(waits) * 99 / 100, "max-ms": len(waits) - 1} {
		b.ReportMetric(waits[at].Seconds()*1e3, unit)
	}
}

// How long does a waiter take to get in, against a holder that relocks at once?
func BenchmarkWaitBehindRelocker(b *testing.B) {
	for _, procs := range []int{1, 2} {
		for _, hold := range []time.Duration{0, 100 * time.Microsecond} {
			b.Run(fmt.Sprintf("procs=%d/hold=%v", procs, hold), func(b *testing.B) {
				locktest.Procs(b, procs)
				var waits []time.Duration
				for b.Loop() {
					var l tas.Lock
					var waited atomic.Int64
					l.Lock()
					started := make(chan struct{})
					go func() {
						close(started)
						start := time.Now()
						l.Lock()
						waited.Store(int64(time.Since(start)) + 1)
						l.Unlock()
					}()
					for <-started; waited.Load() == 0; l.Lock() {
						for start := time.Now(); hold > 0 && time.Since(start) < hold; {
						}
						l.Unlock()
					}
					waits = append(waits, time.Duration(waited.Load()))
				}
				reportSpread(b, waits)
			})
		}
	}
}

// What do 1,000 waiters cost while the holder sleeps, and how soon is the first in?
func BenchmarkWaitBehindSleeper(b *testing.B) {
	var waits []time.Duration
	var used time.Duration
	for b.Loop() {
		var l tas.Lock
		var wg sync.WaitGroup
		var first time.Time
		l.Lock()
		before := harness.ReadUsage()
		for range 1000 {
			wg.Go(func() {
				if l.Lock(); first.IsZero() {
					first = time.Now()
				}
				l.Unlock()
			})
		}
		time.Sleep(time.Second)
		used += harness.ReadUsage().Sub(before).CPU
		unlocked := time.Now()
		l.Unlock()
		wg.Wait()
		waits = append(waits, first.Sub(unlocked))
	}
	reportSpread(b, waits)
	b.ReportMetric(100*used.Seconds()/float64(len(waits)), "%-of-a-core")
}
