package locktest

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// RunStuck tests a package's stuck reports, and leaves them off. set is its SetStuckHandler,
// and newLock returns the lock as its holder and its waiters use it, and the waiters' call that takes a context.
func RunStuck(t *testing.T, set func(time.Duration, stuck.Report), newLock func() (holder, waiter sync.Locker, wait func(context.Context) error)) {
	defer set(0, nil)
	t.Run("once, at the time", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			var reports []time.Duration
			set(time.Minute, func(waited time.Duration, stack []byte) {
				reports = append(reports, waited)
				testkit.Has(t, string(stack), "locktest.RunStuck")
			})
			holder, _, wait := newLock()
			holder.Lock()
			time.AfterFunc(3*time.Minute, holder.Unlock)
			if testkit.Must(t, wait(t.Context())); !slices.Equal(reports, []time.Duration{time.Minute}) {
				t.Errorf("reports = %v", reports)
			}
		})
	})
	t.Run("each waiter, on a real clock", func(t *testing.T) {
		const after, waiters = 20 * time.Millisecond, 5
		var reports atomic.Int32
		set(after, func(waited time.Duration, stack []byte) {
			if reports.Add(1); waited < after {
				t.Errorf("a report after %v", waited)
			}
			testkit.Has(t, string(stack), "internal/wait/stuck", "locktest.RunStuck")
		})
		holder, waiter, _ := newLock()
		holder.Lock()
		var wg sync.WaitGroup
		for range waiters {
			wg.Go(func() { waiter.Lock(); waiter.Unlock() }) //nolint:staticcheck // empty on purpose
			time.Sleep(after / 3)                            // so that the alarm must ring again
		}
		testkit.Eventually(t, "every report", func() bool { return reports.Load() >= waiters })
		holder.Unlock()
		if wg.Wait(); reports.Load() != waiters {
			t.Errorf("%d reports", reports.Load())
		}
	})
}

// NeverStuck fails the test if any of the handlers' packages reports a wait of over a
// millisecond before it ends. It leaves the reports off.
func NeverStuck(t *testing.T, setters ...func(time.Duration, stuck.Report)) {
	for _, set := range setters {
		set(time.Millisecond, func(_ time.Duration, stack []byte) { t.Errorf("reported as stuck:\n%s", stack) })
		t.Cleanup(func() { set(0, nil) })
	}
}
