//go:build lockdebug

package main

import (
	"github.com/sasha-s/go-deadlock"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/tas"
)

// Each worker takes a lock of its own, and then one that all share.
type nested[L any] struct {
	own    [64]L
	shared L
	count  uint64
}

// A detector takes so long that calling through a dictionary is nothing beside it.
func nesting[L any, P interface {
	*L
	Lock()
	Unlock()
}](name string, setup func()) runner.Variant {
	return counting(name, func(*nested[L]) { setup() }, func(w *harness.Worker, s *nested[L]) {
		own := P(&s.own[w.ID()%len(s.own)])
		for i := 0; w.More(i); i++ {
			own.Lock()
			P(&s.shared).Lock()
			s.count++
			P(&s.shared).Unlock()
			own.Unlock()
			w.Think()
		}
	}, func(s *nested[L]) uint64 { return s.count })
}

func deadlockRaces() []race {
	usual := deadlock.Opts.DeadlockTimeout
	return []race{question("lockdebug", "two nested locks under lockdebug, against go-deadlock with and without its timers", harness.Goroutine, []int{1, 2, 64}, noWork,
		nesting[tas.Lock]("lockdebug", func() {}),
		nesting[deadlock.Mutex]("go-deadlock", func() { deadlock.Opts.DeadlockTimeout = usual }),
		nesting[deadlock.Mutex]("no-timers", func() { deadlock.Opts.DeadlockTimeout = 0 }),
	)}
}
