package locktest

import (
	"runtime"
	"runtime/metrics"
	"runtime/pprof"
	"slices"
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
		before := blocked()
		holdUp(newLock())
		if n := blocked() - before; n < heldUp {
			t.Errorf("%d of %d sleeps are there", n, heldUp)
		}
	})
	t.Run("mutex profile", func(t *testing.T) {
		defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
		// A quick holder that loses its CPU is rightly charged too, so this goes by the median.
		shares := make([]float64, 7)
		for i := range shares {
			slowBefore, allBefore := contention()
			holdUp(newLock())
			slow, all := contention()
			shares[i] = float64(slow-slowBefore) / float64(max(1, all-allBefore))
		}
		if slices.Sort(shares); shares[len(shares)/2] < 0.7 { // with one sleeper charged to it, that would be a sixteenth
			t.Errorf("the slow holder's shares of the waiting are %.2f", shares)
		}
	})
	t.Run("metric", func(t *testing.T) {
		// The runtime times one sleep in eight, and multiplies. So it needs many.
		const rounds = 12
		before := mutexWait()
		for range rounds {
			holdUp(newLock())
		}
		if got, waited := mutexWait()-before, rounds*heldUp*slowHold; got < waited/5 {
			t.Errorf("/sync/mutex/wait/total has %v of at least %v", got, waited)
		}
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
	for range heldUp {
		Begin(func() { waiter.Lock(); waiter.Unlock() }) //nolint:staticcheck // empty on purpose
	}
	unlockSlowly(holder)
	Settle()
}

//go:noinline
func unlockSlowly(l sync.Locker) {
	time.Sleep(slowHold)
	l.Unlock()
}

// contention returns the cycles in the mutex profile: those of unlockSlowly, and all.
func contention() (slow, all int64) {
	for _, r := range records(runtime.MutexProfile) {
		if all += r.Cycles; passesThrough(r, ".unlockSlowly") {
			slow += r.Cycles
		}
	}
	return slow, all
}

// blocked counts the library's sleeps in the block profile.
func blocked() (n int64) {
	for _, r := range records(runtime.BlockProfile) {
		if passesThrough(r, "internal/wait/park") {
			n += r.Count
		}
	}
	return n
}

func records(profile func([]runtime.BlockProfileRecord) (int, bool)) []runtime.BlockProfileRecord {
	all := make([]runtime.BlockProfileRecord, 10_000)
	n, _ := profile(all) // a test has far fewer stacks
	return all[:n]
}

func passesThrough(r runtime.BlockProfileRecord, function string) bool {
	for frames, more := runtime.CallersFrames(r.Stack()), true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); strings.Contains(frame.Function, function) {
			return true
		}
	}
	return false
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
