package main

import (
	"fmt"
	"sync"

	ants "github.com/panjf2000/ants/v2/pkg/sync"
	"github.com/puzpuzpuz/xsync/v4"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/workload"
)

// counting makes a variant whose state is set up afresh, and must count every operation.
func counting[S any](name string, setup func(*S), loop func(*harness.Worker, *S), total func(*S) uint64) runner.Variant {
	return runner.Variant{Name: name, New: func(harness.Setup) (harness.Trial, error) {
		s := &new(atomics.Padded[S]).Value
		setup(s)
		return harness.Trial{Loop: func(w *harness.Worker) { loop(w, s) }, Check: func(ops uint64) error {
			if got := total(s); got != ops {
				return fmt.Errorf("%d of %d operations were recorded", got, ops)
			}
			return nil
		}}, nil
	}}
}

// ants exports its lock only as a sync.Locker, so that is how its users call it.
type antsCounter struct {
	mu    sync.Locker
	_     [128]byte // the interface's words are only read
	count uint64
}

func antsLoop(w *harness.Worker, s *antsCounter) {
	for i := 0; w.More(i); i++ {
		s.mu.Lock()
		s.count++
		w.Hold()
		s.mu.Unlock()
		w.Think()
	}
}

func xsyncCounterLoop(w *harness.Worker, s **xsync.Counter) {
	for i, c := 0, *s; w.More(i); i++ {
		c.Add(1)
		w.Think()
	}
}

func rbMutexLoop(w *harness.Worker, t *workload.Table[*xsync.RBMutex], every, countdown int) (writes, torn uint64) {
	for i, mu := 0, t.Mu; w.More(i); i++ {
		if countdown--; countdown == 0 {
			mu.Lock()
			t.A++
			w.Hold()
			t.B++
			mu.Unlock()
			writes, countdown = writes+1, every
		} else {
			token := mu.RLock()
			torn |= t.A ^ t.B
			w.Hold()
			mu.RUnlock(token)
		}
		w.Think()
	}
	return writes, torn
}

func goLockRaces() []race {
	locks := []runner.Variant{
		builtin("lock", "tas.Lock"), builtin("lock", "sync.Mutex"),
		counting("ants", func(s *antsCounter) { s.mu = ants.NewSpinLock() }, antsLoop, func(s *antsCounter) uint64 { return s.count }),
	}
	rwLocks := []runner.Variant{
		builtin("rwlock", "lwlock.Lock"), builtin("rwlock", "sync.RWMutex"),
		workload.ReadWrite("xsync.RBMutex", func(mu **xsync.RBMutex) { *mu = xsync.NewRBMutex() }, rbMutexLoop),
	}
	sharded := []runner.Variant{builtin("rwlock", "lwlock.Sharded"), rwLocks[1], rwLocks[2]}
	return []race{
		question("lock", "tas.Lock against Go locks", harness.Goroutine, allSizes, someWork, locks...),
		underRealLoads("lock", "the same under real loads", locks...),
		question("counter", "atomics.Counter against xsync's", harness.Goroutine, allSizes, someWork,
			builtin("fetchadd", "counter"),
			counting("xsync", func(s **xsync.Counter) { *s = xsync.NewCounter() }, xsyncCounterLoop, func(s **xsync.Counter) uint64 { return uint64((*s).Value()) })),
		question("floatadd", "atomics.FloatCounter against a compare-and-swap loop", harness.Goroutine, allSizes, someWork,
			builtin("floatadd", "FloatCounter"), builtin("floatadd", "casloop")),
		question("rwlock", "lwlock.Lock against Go read-write locks", harness.Goroutine, allSizes, someWork, rwLocks...).
			with("write-every=1", "write-every=10", "write-every=1000"),
		underRealLoads("rwlock", "the same under real loads", rwLocks...),
		question("sharded", "lwlock.Sharded against the same", harness.Goroutine, allSizes, someWork, sharded...).
			with("write-every=never", "write-every=1000", "write-every=100", "write-every=10", "write-every=1"),
		underRealLoads("rwlock", "the same under real loads", sharded...).named("sharded-loads"),
		question("striped", "tas.Striped against one sync.Mutex", harness.Goroutine, allSizes, someWork,
			builtin("stats", "striped"), builtin("stats", "sync.Mutex")),
	}
}
