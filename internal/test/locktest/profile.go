package locktest

import (
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// RunVisible tests that Go's own tools see the waits for a lock. newLock returns the
// lock as its holder and its waiters use it, and stuck reports must be off.
func RunVisible(t *testing.T, newLock func() (holder, waiter sync.Locker)) {
	t.Run("block profile", func(t *testing.T) {
		runtime.SetBlockProfileRate(1)
		defer runtime.SetBlockProfileRate(0)
		testkit.Eventually(t, "a wait in the block profile", func() bool {
			holdUp(newLock())
			return strings.Contains(profileText(t, "block"), "internal/wait/park")
		})
	})
	t.Run("mutex profile", func(t *testing.T) {
		defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
		testkit.Eventually(t, "nine tenths of the waiting to be charged to the slow holder", func() bool {
			slowBefore, allBefore := contention()
			holdUp(newLock())
			slow, all := contention()
			return all > allBefore && float64(slow-slowBefore) > 0.9*float64(all-allBefore)
		})
	})
	t.Run("metric", func(t *testing.T) {
		// The runtime times one sleep in eight, and multiplies.
		testkit.Eventually(t, "half of the waiting in /sync/mutex/wait/total", func() bool {
			before := mutexWait()
			holdUp(newLock())
			return mutexWait()-before > heldUp*slowHold/2
		})
	})
	t.Run("goroutineleak profile", func(t *testing.T) {
		if pprof.Lookup("goroutineleak") == nil {
			t.Skip("needs GOEXPERIMENT=goroutineleakprofile")
		}
		leaked := func() int {
			profileText(t, "goroutineleak") // which looks for them
			return pprof.Lookup("goroutineleak").Count()
		}
		before := leaked()
		deadlock(newLock)
		testkit.Eventually(t, "both goroutines to be seen", func() bool { return leaked() == before+2 })
	})
}

const (
	heldUp   = 16
	slowHold = 10 * time.Millisecond
)

// holdUp has quick users of a lock wait for one slow one.
func holdUp(holder, waiter sync.Locker) {
	holder.Lock()
	var wg sync.WaitGroup
	for range heldUp {
		wg.Go(func() { waiter.Lock(); waiter.Unlock() }) //nolint:staticcheck // empty on purpose
	}
	unlockSlowly(holder)
	wg.Wait()
}

//go:noinline
func unlockSlowly(l sync.Locker) {
	time.Sleep(slowHold)
	l.Unlock()
}

// contention returns the cycles in the mutex profile: those of unlockSlowly, and all.
func contention() (slow, all int64) {
	records := make([]runtime.BlockProfileRecord, 10_000)
	n, _ := runtime.MutexProfile(records) // a test has far fewer stacks
	for _, r := range records[:n] {
		all += r.Cycles
		for frames, more := runtime.CallersFrames(r.Stack()), true; more; {
			var frame runtime.Frame
			if frame, more = frames.Next(); strings.HasSuffix(frame.Function, ".unlockSlowly") {
				slow += r.Cycles
			}
		}
	}
	return slow, all
}

func mutexWait() time.Duration {
	sample := []metrics.Sample{{Name: "/sync/mutex/wait/total:seconds"}}
	metrics.Read(sample)
	return time.Duration(sample[0].Value.Float64() * float64(time.Second))
}

// deadlock starts two goroutines that take two locks in opposite orders, and keeps no pointer to them.
func deadlock(newLock func() (holder, waiter sync.Locker)) {
	holdA, wantA := newLock()
	holdB, wantB := newLock()
	var holding sync.WaitGroup
	holding.Add(2)
	cross := func(hold, want sync.Locker) {
		hold.Lock()
		holding.Done()
		holding.Wait()
		want.Lock()
	}
	go cross(holdA, wantB)
	go cross(holdB, wantA)
}

func profileText(t *testing.T, name string) string {
	var text strings.Builder
	testkit.Must(t, pprof.Lookup(name).WriteTo(&text, 1))
	return text.String()
}
