package locktest

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// runInBubbles tests a lock in testing/synctest bubbles, and across their edges.
func runInBubbles(t *testing.T, newLock func() Cancellable) {
	t.Run("a deadline passes", func(t *testing.T) {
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
	t.Run("a long wait ends at the release", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			const year = 365 * 24 * time.Hour
			l, start := newLock(), time.Now()
			l.Lock()
			time.AfterFunc(year, l.Unlock)
			if testkit.Must(t, l.LockContext(stuck.Exempt(t.Context()))); time.Since(start) != year {
				t.Errorf("got in after %v", time.Since(start))
			}
		})
	})
	t.Run("the clock stands still for a plain Lock", func(t *testing.T) {
		l := newLock()
		heldByOutsider(t, l, func(t *testing.T, release func()) {
			start := time.Now()
			finished := Begin(l.Lock)
			if BlocksDurably("latch.") {
				t.Error("it blocks durably")
			}
			release()
			for !finished() {
				runtime.Gosched()
			}
			if passed := time.Since(start); passed != 0 {
				t.Errorf("%v passed", passed)
			}
		})
	})
	t.Run("an outsider wakes a waiter that can be cancelled", func(t *testing.T) {
		for _, plainWaiters := range []int{0, 2} { // who stop the clock that it polls by
			l := newLock()
			heldByOutsider(t, l, func(t *testing.T, release func()) {
				var wg sync.WaitGroup
				wg.Add(1 + plainWaiters)
				pass := func() { l.Unlock(); wg.Done() }
				Begin(func() { testkit.Must(t, l.LockContext(t.Context())); pass() })
				for range plainWaiters {
					Begin(func() { l.Lock(); pass() })
				}
				release()
				wg.Wait()
			})
			checkIdle(t, l, newLock())
		}
	})
	t.Run("shared between bubbles", func(t *testing.T) {
		l, count := newLock(), 0
		work := func(t *testing.T) {
			for i := range 50 {
				if i%2 == 0 {
					l.Lock()
				} else {
					testkit.Must(t, l.LockContext(t.Context()))
				}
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
}

// heldByOutsider runs f in a bubble, while a goroutine outside holds l until f calls release.
func heldByOutsider(t *testing.T, l sync.Locker, f func(t *testing.T, release func())) {
	l.Lock()
	released := make(chan struct{})
	testkit.Parallel(t, 2, func(id int) {
		if id == 0 {
			synctest.Test(t, func(t *testing.T) { f(t, func() { close(released) }) })
			return
		}
		<-released
		l.Unlock()
	})
}

// BlocksDurably reports whether a goroutine sleeps in the named function, and synctest counts that as durable.
func BlocksDurably(function string) bool {
	buf := make([]byte, 1<<20)
	for stack := range strings.SplitSeq(string(buf[:runtime.Stack(buf, true)]), "\n\n") {
		if heading, _, _ := strings.Cut(stack, "\n"); strings.Contains(heading, "(durable)") && strings.Contains(stack, function) {
			return true
		}
	}
	return false
}
