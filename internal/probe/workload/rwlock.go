package workload

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/lwlock"
)

// A Table is what the rwlock question guards: two counts that writers keep equal.
type Table[L any] struct {
	_      [0]atomic.Uint64 // aligns A on 32-bit platforms
	A, B   uint64
	Mu     L
	writes atomic.Uint64
	torn   atomic.Bool
}

// ReadWrite makes a variant of the rwlock question. loop writes when its
// countdown reaches zero, and returns its writes and the bits in which its reads differed.
func ReadWrite[L any](name string, setup func(*L), loop func(w *harness.Worker, t *Table[L], every, countdown int) (writes, torn uint64)) runner.Variant {
	return runner.Variant{Name: name, New: func(c harness.Setup) (harness.Trial, error) {
		t, every := &new(padded[Table[L]]).v, c.Param()
		if setup != nil {
			setup(&t.Mu)
		}
		return harness.Trial{
			Loop: func(w *harness.Worker) {
				countdown := -1 // never
				if every > 0 {
					countdown = 1 + w.ID()*617%every // out of step with each other
				}
				writes, torn := loop(w, t, every, countdown)
				if t.writes.Add(writes); torn != 0 {
					t.torn.Store(true)
				}
			},
			Check: func(uint64) error {
				if t.torn.Load() {
					return errTorn
				}
				return noneLost(t.A, t.writes.Load())
			},
		}, nil
	}}
}

var errTorn = errors.New("a reader saw a torn value")

func rwLockQuestion() *runner.Question {
	return &runner.Question{
		Name: "rwlock", About: "shared/exclusive locks, with a write in every 1, 10 and 1,000 operations or with none, and under real loads",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToThousands, Thinks: thoughtLast,
		RealLoads: realLoads("write-every=10"),
		Extras:    runner.Axis[string]{{"write-every=1", "write-every=10", "write-every=1000", "write-every=never"}},
		Variants:  inLayouts(rwLockVariants[l0], rwLockVariants[l1], rwLockVariants[l2], rwLockVariants[l3], rwLockVariants[l4], rwLockVariants[l5], rwLockVariants[l6], rwLockVariants[l7]),
	}
}

//go:noinline
func rwLockVariants[L layout]() []runner.Variant {
	return []runner.Variant{
		ReadWrite("lwlock.Lock", nil, func(w *harness.Worker, t *Table[lwlock.Lock], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					t.Mu.Lock()
					t.A++
					w.Hold()
					t.B++
					t.Mu.Unlock()
					writes, countdown = writes+1, every
				} else {
					t.Mu.RLock()
					torn |= t.A ^ t.B
					w.Hold()
					t.Mu.RUnlock()
				}
				w.Think()
			}
			return writes, torn
		}),
		ReadWrite("lwlock.Sharded", nil, func(w *harness.Worker, t *Table[lwlock.Sharded], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					t.Mu.Lock()
					t.A++
					w.Hold()
					t.B++
					t.Mu.Unlock()
					writes, countdown = writes+1, every
				} else {
					t.Mu.RLock()
					torn |= t.A ^ t.B
					w.Hold()
					t.Mu.RUnlock()
				}
				w.Think()
			}
			return writes, torn
		}),
		ReadWrite("sync.RWMutex", nil, func(w *harness.Worker, t *Table[sync.RWMutex], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					t.Mu.Lock()
					t.A++
					w.Hold()
					t.B++
					t.Mu.Unlock()
					writes, countdown = writes+1, every
				} else {
					t.Mu.RLock()
					torn |= t.A ^ t.B
					w.Hold()
					t.Mu.RUnlock()
				}
				w.Think()
			}
			return writes, torn
		}),
	}
}
