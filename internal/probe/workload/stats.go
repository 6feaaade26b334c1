package workload

import (
	"sync"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

// An entry is one row of statistics, as pg_stat_statements keeps for a query.
type entry struct{ calls, total, rows, longest uint64 }

func (e *entry) record(i int) {
	e.merge(entry{1, 3, 5, uint64(i & 1023)})
}

func (e *entry) merge(d entry) {
	*e = entry{e.calls + d.calls, e.total + d.total, e.rows + d.rows, max(e.longest, d.longest)}
}

// recorded returns the calls, or nothing if the fields disagree about them.
func (e entry) recorded() uint64 {
	if e.total != 3*e.calls || e.rows != 5*e.calls {
		return 0
	}
	return e.calls
}

type guardedEntry[L any] struct {
	entry
	mu L
}

func entryVariant[L any](name string, loop func(*harness.Worker, *guardedEntry[L])) runner.Variant {
	return variant(name, loop, func(s *guardedEntry[L]) uint64 { return s.recorded() })
}

type seqEntry struct {
	once sync.Once
	seq  *tas.Seq[entry]
}

type atomicEntry struct{ calls, total, rows, longest atomics.Uint64 }

func statsQuestion() *runner.Question {
	return &runner.Question{
		Name: "stats", About: "updating one hot entry of four fields",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToEightfold, Thinks: someThought,
		Variants: inLayouts(statsVariants[l0], statsVariants[l1], statsVariants[l2], statsVariants[l3], statsVariants[l4], statsVariants[l5], statsVariants[l6], statsVariants[l7]),
	}
}

//go:noinline
func statsVariants[L layout]() []runner.Variant {
	return []runner.Variant{
		entryVariant("spinlock", func(w *harness.Worker, s *guardedEntry[tas.Lock]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.record(i)
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		entryVariant("lwlock", func(w *harness.Worker, s *guardedEntry[lwlock.Lock]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.record(i)
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		variant("seqlock", func(w *harness.Worker, s *seqEntry) {
			s.once.Do(func() { s.seq = tas.NewSeq[entry]() })
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.seq.Update(func(e *entry) { e.record(i); w.Hold() })
				w.Think()
			}
		}, func(s *seqEntry) uint64 { return s.seq.Load().recorded() }),
		variant("atomics", func(w *harness.Worker, s *atomicEntry) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.calls.Add(1)
				s.total.Add(3)
				s.rows.Add(5)
				s.longest.Advance(uint64(i & 1023))
				w.Hold()
				w.Think()
			}
		}, func(s *atomicEntry) uint64 { return entry{s.calls.Load(), s.total.Load(), s.rows.Load(), 0}.recorded() }),
		variant("striped", func(w *harness.Worker, s *tas.Striped[entry]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.Update(func(e *entry) { e.record(i); w.Hold() })
				w.Think()
			}
		}, func(s *tas.Striped[entry]) uint64 {
			var sum entry
			s.Each(func(e *entry) { sum.merge(*e) })
			return sum.recorded()
		}),
		entryVariant("sync.Mutex", func(w *harness.Worker, s *guardedEntry[sync.Mutex]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.record(i)
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
	}
}
