package cores

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aclements/go-moremath/stats"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/sys/clock"
)

// Bounce passes one cache line back and forth between two CPUs for about d, and
// returns the one-way time in ns. It is a fresh line each time, since which part
// of the cache is home to an address matters too.
func Bounce(a, b int, d time.Duration) (float64, error) {
	const (
		ping, pong, stop = 1, 0, 2
		trips            = 50 // between readings of the clock, which then add about 1%
		minBatches       = 5  // so that their median outlasts an interrupt or two
		// A collection may stop one side, and must then be able to stop the other.
		// A stack check after this many tries is too rare to show in the time.
		triesPerCheck = 1 << 12
	)
	if runtime.GOMAXPROCS(0) < 2 {
		defer affinity.KeepGOMAXPROCS()()
		runtime.GOMAXPROCS(2)
	}
	ball := &new(atomics.Padded[atomic.Uint32]).Value
	volley := func(n int) {
		for range n {
			for tries := 1; !ball.CompareAndSwap(pong, ping); tries++ {
				if tries%triesPerCheck == 0 {
					raw.Checkpoint()
				}
			}
		}
	}
	var batches stats.Sample
	err := onPair([2]int{a, b}, func() {
		volley(2) // the other side is there
		for total := clock.Start(); total.Elapsed() < d || len(batches.Xs) < minBatches; {
			watch := clock.Start()
			volley(trips)
			batches.Xs = append(batches.Xs, float64(watch.Elapsed())/(2*trips))
		}
		ball.Store(stop)
	}, func() {
		for tries := 1; ball.CompareAndSwap(ping, pong) || ball.Load() != stop; tries++ {
			if tries%triesPerCheck == 0 {
				raw.Checkpoint()
			}
		}
	})
	return batches.Quantile(0.5), err
}

// onPair runs two functions at once, each on its CPU, or neither if it cannot pin them.
func onPair(cpus [2]int, players ...func()) error {
	var errs [2]error
	var arrived atomic.Int32
	var wg sync.WaitGroup
	for i, play := range players {
		wg.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			defer affinity.RestoreThread(affinity.Allowed())
			errs[i] = affinity.PinThread(cpus[i])
			arrived.Add(1)
			for arrived.Load() < 2 {
				harness.YieldThread() // the other thread may have been woken on this CPU
			}
			if errs[0] == nil && errs[1] == nil {
				play()
			}
		})
	}
	wg.Wait()
	return errors.Join(errs[:]...)
}
