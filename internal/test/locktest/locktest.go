// Package locktest is the conformance suite for every lock.
package locktest

import (
	"context"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/spin"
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
				l, count := newLock(), 0
				var wg sync.WaitGroup
				for range 30 {
					wg.Go(func() { l.Lock(); n := count; runtime.Gosched(); count = n + 1; l.Unlock() })
				}
				if wg.Wait(); count != 30 {
					t.Errorf("count = %d", count)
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
	runInBubbles(t, newLock)
	t.Run("a cancelled waiter passes its wake-up on", func(t *testing.T) {
		for round := range 20 {
			l := newLock()
			ctx, cancel := context.WithCancel(t.Context())
			l.Lock()
			Begin(func() {
				if l.LockContext(ctx) == nil {
					l.Unlock()
				}
			})
			second := Begin(l.Lock)
			steps := []func(){cancel, l.Unlock}
			steps[round%2]()
			steps[1-round%2]()
			if !second() {
				t.Fatal("the second waiter was not woken")
			}
		}
	})
	t.Run("sleepers enter in order", func(t *testing.T) {
		l := newLock()
		var order []int
		l.Lock()
		for id := range 20 {
			Begin(func() { l.Lock(); order = append(order, id); l.Unlock() })
		}
		l.Unlock()
		Settle()
		if l.Lock(); len(order) != 20 || !slices.IsSorted(order) {
			t.Errorf("order = %v", order)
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
		// With one CPU and a holder that relocks at once, only a hand-off lets a sleeper in.
		Procs(t, 1)
		for _, sleepers := range []int{1, 2, 5} {
			l, entered := newLock(), 0
			l.Lock()
			for range sleepers {
				Begin(func() { l.Lock(); entered++; l.Unlock() })
			}
			time.Sleep(10 * time.Millisecond) // so that they are overdue
			// Two losses begin the hand-offs. The runtime may let a sleeper in sooner, which starts the count again.
			for overtakings := 0; entered < sleepers; overtakings++ {
				if overtakings > 3*sleepers {
					t.Fatalf("%d of %d are in after %d overtakings", entered, sleepers, overtakings)
				}
				l.Unlock()
				l.Lock()
				Settle()
			}
		}
	})
	t.Run("Unlock keeps the CPU", func(t *testing.T) {
		Procs(t, 1)
		const rounds = 40
		kept := 0
		for range rounds {
			l := newLock()
			var in atomic.Bool
			l.Lock()
			Begin(func() { l.Lock(); in.Store(true) })
			if l.Unlock(); !in.Load() {
				kept++
			}
			Settle()
		}
		if kept < rounds*3/4 { // the runtime may preempt any one
			t.Errorf("it returned before the sleeper ran in %d of %d", kept, rounds)
		}
	})
	t.Run("the last user may zero it", func(t *testing.T) {
		for range testkit.Scale(2000) {
			l, references := newLock(), 3
			var wg sync.WaitGroup
			for range references {
				wg.Go(func() {
					l.Lock()
					references--
					last := references == 0
					runtime.Gosched()
					if l.Unlock(); last {
						Zero(l)
					}
				})
			}
			wg.Wait()
			checkIdle(t, l, newLock())
		}
	})
}

// Zero resets the lock that l points to, in a way that the race detector sees.
func Zero(l sync.Locker) {
	lock := reflect.ValueOf(l)
	race.WriteRange(lock.UnsafePointer(), int(lock.Type().Elem().Size()))
	lock.Elem().SetZero()
}

// checkIdle checks that a lock which nobody holds or waits for equals a new one.
func checkIdle(t *testing.T, l, fresh sync.Locker) {
	t.Helper()
	if !reflect.DeepEqual(l, fresh) {
		t.Errorf("the idle lock is %+v", l)
	}
}
