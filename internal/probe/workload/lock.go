package workload

import (
	"sync"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

// A locked counter is a lock with its data beside it.
type locked[L any] struct {
	count uint64
	mu    L
}

func lockVariant[L any](name string, loop func(*harness.Worker, *locked[L])) runner.Variant {
	return variant(name, loop, func(s *locked[L]) uint64 { return s.count })
}

type lazySemaphore struct {
	once sync.Once
	sem  textbook.Semaphore
}

func lockQuestion() *runner.Question {
	return &runner.Question{
		Name: "lock", About: "whole locks round a counter",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Workers: upToThousands, Thinks: littleThought,
		Variants: inLayouts(lockVariants[l0], lockVariants[l1], lockVariants[l2], lockVariants[l3], lockVariants[l4], lockVariants[l5], lockVariants[l6], lockVariants[l7]),
	}
}

//go:noinline
func lockVariants[L layout]() []runner.Variant {
	return []runner.Variant{
		lockVariant("tas.Lock", func(w *harness.Worker, s *locked[tas.Lock]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		lockVariant("ticket", func(w *harness.Worker, s *locked[textbook.Ticket]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		lockVariant("mcs", func(w *harness.Worker, s *locked[textbook.MCS]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		lockVariant("adaptive", func(w *harness.Worker, s *locked[textbook.Adaptive]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		lockVariant("semaphore", func(w *harness.Worker, s *locked[lazySemaphore]) {
			s.mu.once.Do(func() { s.mu.sem = make(textbook.Semaphore, 1) })
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.sem.Lock()
				s.count++
				w.Hold()
				s.mu.sem.Unlock()
				w.Think()
			}
		}),
		lockVariant("lwlock.Lock", func(w *harness.Worker, s *locked[lwlock.Lock]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
		lockVariant("sync.Mutex", func(w *harness.Worker, s *locked[sync.Mutex]) {
			shift[L]()
			for i := 0; w.More(i); i++ {
				s.mu.Lock()
				s.count++
				w.Hold()
				s.mu.Unlock()
				w.Think()
			}
		}),
	}
}
