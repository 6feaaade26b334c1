package workload

import (
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/rcu"
	"github.com/spinwright/spinwright/tas"
)

// A snapshot is one version of the data. Its counts are equal, until it is released.
type snapshot struct{ a, b uint64 }

func (s *snapshot) release() { s.a++ }

// A counted is how a storage engine knows, without rcu, that the last reader has left.
type counted struct {
	snapshot
	references atomic.Int32 // of which being current is one
}

func (c *counted) unref() {
	if c.references.Add(-1) == 0 {
		c.release()
	}
}

type refcount struct {
	mu      sync.RWMutex
	current *counted
}

func (r *refcount) replace(n uint64) {
	next := &counted{snapshot: snapshot{n, n}}
	next.references.Store(1)
	r.mu.Lock()
	old := r.current
	r.current = next
	r.mu.Unlock()
	if old != nil {
		old.unref()
	}
}

type lockedSnapshot struct {
	mu sync.RWMutex
	snapshot
}

func snapshotQuestion() *runner.Question {
	return &runner.Question{
		Name: "snapshot", About: "reading a small value that is replaced once in 10,000 or in 100 operations, or never; the references cannot release an old version",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToEightfold, Thinks: someThought,
		Extras:   runner.Axis[string]{{"write-every=never", "write-every=10000", "write-every=100"}},
		Variants: inLayouts(snapshotVariants[l0], snapshotVariants[l1], snapshotVariants[l2], snapshotVariants[l3], snapshotVariants[l4], snapshotVariants[l5], snapshotVariants[l6], snapshotVariants[l7]),
	}
}

// Writers count in the Table's A, which is far from what is measured.
//
//go:noinline
func snapshotVariants[L layout]() []runner.Variant {
	return []runner.Variant{
		ReadWrite("rcu", func(p *padded[rcu.Value[*snapshot]]) { p.v.Replace(new(snapshot), nil) }, func(w *harness.Worker, t *Table[padded[rcu.Value[*snapshot]]], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					n := atomic.AddUint64(&t.A, 1)
					t.Mu.v.Replace(&snapshot{n, n}, (*snapshot).release)
					writes, countdown = writes+1, every
				} else {
					ref := t.Mu.v.Acquire()
					w.Hold()
					s := ref.Get()
					torn |= s.a ^ s.b
					ref.Release()
				}
				w.Think()
			}
			return writes, torn
		}),
		ReadWrite("refcount", func(p *padded[refcount]) { p.v.replace(0) }, func(w *harness.Worker, t *Table[padded[refcount]], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					t.Mu.v.replace(atomic.AddUint64(&t.A, 1))
					writes, countdown = writes+1, every
				} else {
					t.Mu.v.mu.RLock()
					s := t.Mu.v.current
					s.references.Add(1)
					t.Mu.v.mu.RUnlock()
					w.Hold()
					torn |= s.a ^ s.b
					s.unref()
				}
				w.Think()
			}
			return writes, torn
		}),
		reference(ReadWrite("tas.Seq", func(p *padded[*tas.Seq[snapshot]]) { p.v = tas.NewSeq[snapshot]() }, func(w *harness.Worker, t *Table[padded[*tas.Seq[snapshot]]], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					n := atomic.AddUint64(&t.A, 1)
					t.Mu.v.Store(snapshot{n, n})
					writes, countdown = writes+1, every
				} else {
					s := t.Mu.v.Load()
					w.Hold()
					torn |= s.a ^ s.b
				}
				w.Think()
			}
			return writes, torn
		})),
		reference(ReadWrite("atomic.Pointer", func(p *padded[atomic.Pointer[snapshot]]) { p.v.Store(new(snapshot)) }, func(w *harness.Worker, t *Table[padded[atomic.Pointer[snapshot]]], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					n := atomic.AddUint64(&t.A, 1)
					t.Mu.v.Store(&snapshot{n, n})
					writes, countdown = writes+1, every
				} else {
					s := t.Mu.v.Load()
					w.Hold()
					torn |= s.a ^ s.b
				}
				w.Think()
			}
			return writes, torn
		})),
		reference(ReadWrite("sync.RWMutex", nil, func(w *harness.Worker, t *Table[padded[lockedSnapshot]], every, countdown int) (writes, torn uint64) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				if countdown--; countdown == 0 {
					n := atomic.AddUint64(&t.A, 1)
					t.Mu.v.mu.Lock()
					t.Mu.v.snapshot = snapshot{n, n}
					t.Mu.v.mu.Unlock()
					writes, countdown = writes+1, every
				} else {
					t.Mu.v.mu.RLock()
					s := t.Mu.v.snapshot
					t.Mu.v.mu.RUnlock()
					w.Hold()
					torn |= s.a ^ s.b
				}
				w.Think()
			}
			return writes, torn
		})),
	}
}
