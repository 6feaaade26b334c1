// Package locktest is the conformance suite for every lock.
package locktest

import (
	"context"
	"errors"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// Procs sets GOMAXPROCS for the rest of a test.
func Procs(t testing.TB, n int) {
	old := runtime.GOMAXPROCS(n)
	spin.RefreshParallel()
	t.Cleanup(func() { runtime.GOMAXPROCS(old); spin.RefreshParallel() })
}

// Run tests what every lock promises.
func Run(t *testing.T, newLock func() sync.Locker) {
	t.Run("exclusion", func(t *testing.T) {
		l, count := newLock(), 0
		calls := testkit.Hammer(t, 6, 2000, func(int) {
			l.Lock()
			n := count
			if n%256 == 0 {
				runtime.Gosched()
			}
			count = n + 1
			l.Unlock()
		})
		if count != calls {
			t.Errorf("%d of %d increments arrived", count, calls)
		}
	})
	t.Run("4096 workers on one CPU", func(t *testing.T) {
		Procs(t, 1)
		l, count := newLock(), 0
		testkit.Parallel(t, 4096, func(id int) {
			l.Lock()
			if count++; id%2048 == 0 {
				runtime.Gosched() // the others pile up behind
			}
			l.Unlock()
		})
		if count != 4096 {
			t.Errorf("count = %d", count)
		}
	})
	t.Run("misuse", func(t *testing.T) {
		l := newLock()
		testkit.Panics(t, "unlocked", l.Unlock)
		l.Lock()
		testkit.Parallel(t, 1, func(int) { l.Unlock() }) // any goroutine may
		testkit.Panics(t, "unlocked", l.Unlock)
		testkit.NoAllocs(t, func() { l.Lock(); l.Unlock() }) //nolint:staticcheck // empty on purpose
	})
	t.Run("sync.Cond", func(t *testing.T) {
		cond, turn := sync.NewCond(newLock()), 0
		testkit.Parallel(t, 3, func(id int) {
			for range 30 {
				cond.L.Lock()
				for turn%3 != id {
					cond.Wait()
				}
				turn++
				cond.Broadcast()
				cond.L.Unlock()
			}
		})
	})
	t.Run("synctest", func(t *testing.T) {
		for range 2 { // nothing may be carried from one bubble to the next
			synctest.Test(t, func(t *testing.T) {
				l, start := newLock(), time.Now()
				var wg sync.WaitGroup
				for range 3 {
					wg.Go(func() { l.Lock(); time.Sleep(50 * time.Millisecond); l.Unlock() })
				}
				if wg.Wait(); time.Since(start) < 150*time.Millisecond {
					t.Error("the sleeps overlapped")
				}
			})
		}
	})
}

// A Cancellable lock can be tried, and waited for with a context.
type Cancellable interface {
	sync.Locker
	TryLock() bool
	LockContext(context.Context) error
}

// RunCancellable tests what tas.Lock and lwlock.Lock promise beyond Run.
func RunCancellable(t *testing.T, newLock func() Cancellable) {
	Run(t, func() sync.Locker { return newLock() })
	t.Run("cancel", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			l := newLock()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			testkit.Must(t, l.LockContext(ctx))
			start := time.Now()
			if err := l.LockContext(ctx); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second || l.TryLock() {
				t.Errorf("got %v after %v", err, time.Since(start))
			}
			if l.Unlock(); l.LockContext(ctx) == nil {
				t.Error("a context that was done took the lock")
			}
			checkIdle(t, l, newLock())
		})
	})
	t.Run("a cancelled waiter passes its wake-up on", func(t *testing.T) {
		for round := range 100 {
			synctest.Test(t, func(t *testing.T) {
				l, got := newLock(), false
				ctx, cancel := context.WithCancel(t.Context())
				l.Lock()
				go func() {
					if l.LockContext(ctx) == nil {
						l.Unlock()
					}
				}()
				synctest.Wait()
				go func() { l.Lock(); got = true }()
				synctest.Wait()
				steps := []func(){cancel, l.Unlock}
				steps[round%2]()
				steps[1-round%2]()
				if synctest.Wait(); !got {
					t.Error("the second waiter was not woken")
				}
			})
		}
	})
	t.Run("stress with cancellation", func(t *testing.T) {
		l, count := newLock(), 0
		var acquired atomic.Int64
		testkit.Parallel(t, 16, func(id int) {
			rng := rand.New(rand.NewPCG(7, uint64(id)))
			for range testkit.Scale(2000) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.IntN(300))*time.Microsecond)
				if rng.IntN(4) == 0 {
					ctx = context.Background()
				}
				if l.LockContext(ctx) == nil {
					n := count
					runtime.Gosched()
					count = n + 1
					acquired.Add(1)
					l.Unlock()
				}
				cancel()
			}
		})
		if int64(count) != acquired.Load() {
			t.Errorf("%d of %d increments arrived", count, acquired.Load())
		}
		checkIdle(t, l, newLock())
	})
	t.Run("nobody starves", func(t *testing.T) {
		// With one CPU and a holder that never blocks, only a hand-over lets a waiter in.
		Procs(t, 1)
		for _, wokenFirst := range []bool{false, true} {
			// The runtime may preempt any one waiter before it has joined the queue.
			counts := make([]int, 7)
			for i := range counts {
				counts[i] = overtakings(newLock(), wokenFirst)
			}
			if slices.Sort(counts); counts[len(counts)/2] > 1000 {
				t.Errorf("waiters that were long overdue were overtaken %v times", counts)
			}
		}
	})
	t.Run("shared between bubbles", func(t *testing.T) {
		l, count := newLock(), 0
		work := func(*testing.T) {
			for range 50 {
				l.Lock()
				count++
				runtime.Gosched()
				l.Unlock()
			}
		}
		testkit.Parallel(t, 3, func(id int) {
			if id == 0 {
				work(t)
			} else {
				synctest.Test(t, work)
			}
		})
		if count != 150 {
			t.Errorf("count = %d", count)
		}
	})
	t.Run("Unlock keeps the CPU", func(t *testing.T) {
		Procs(t, 1)
		// The runtime may preempt any one try.
		testkit.Eventually(t, "an Unlock that hands the lock over, and returns before the new holder runs", func() bool {
			l := newLock()
			var in atomic.Bool
			l.Lock()
			go func() { l.Lock(); in.Store(true); l.Unlock() }()
			time.Sleep(2 * time.Millisecond)
			l.Unlock()
			return !l.TryLock() && !in.Load()
		})
	})
	t.Run("a long wait in a bubble", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			const year = 365 * 24 * time.Hour
			l, start := newLock(), time.Now()
			l.Lock()
			time.AfterFunc(year, l.Unlock)
			if stuck.LockExempt(l); time.Since(start) != year {
				t.Errorf("got in after %v", time.Since(start))
			}
		})
	})
}

// overtakings counts how often a holder can relock l past a waiter whose turn has come.
// One that is woken first waits for the CPU, and not for a wake-up.
func overtakings(l sync.Locker, wokenFirst bool) (relocks int) {
	in := false
	l.Lock()
	go func() { l.Lock(); in = true; l.Unlock() }()
	if wokenFirst {
		runtime.Gosched()
		runtime.Gosched() // now and then the first comes straight back
		l.Unlock()
		l.Lock()
		compute(2 * time.Millisecond)
	} else {
		time.Sleep(5 * time.Millisecond)
	}
	for ; !in; relocks++ {
		l.Unlock()
		l.Lock()
	}
	return relocks
}

// checkIdle checks that a lock which nobody holds or waits for equals a new one.
func checkIdle(t *testing.T, l, fresh sync.Locker) {
	t.Helper()
	if !reflect.DeepEqual(l, fresh) {
		t.Errorf("the idle lock is %+v", l)
	}
}

// compute keeps the CPU for so long.
func compute(d time.Duration) {
	for start := time.Now(); time.Since(start) < d; {
	}
}
