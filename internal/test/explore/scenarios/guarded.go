//go:build explore

package main

import (
	"context"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// guarded is the data under a lock. It checks exclusion, and that the lock orders it.
type guarded struct {
	data             explore.Data
	writers, readers int
	writes           int
}

func (g *guarded) beginWrite() {
	explore.Assert(g.writers == 0 && g.readers == 0, "a writer is alone")
	g.writers++
	g.writes++
	g.data.Set(g.writes)
}

func (g *guarded) endWrite() { g.writers-- }

func (g *guarded) write() {
	g.beginWrite()
	g.endWrite()
}

func (g *guarded) beginRead() {
	explore.Assert(g.writers == 0, "a reader meets no writer")
	g.readers++
	g.data.Get()
}

func (g *guarded) endRead() { g.readers-- }

func (g *guarded) read() {
	g.beginRead()
	g.endRead()
}

// anyMachine lets waiters spin or not, and grow overdue or not.
func anyMachine() {
	s := explore.Set()
	s.CPUs = explore.OneOf(1, 2)
	s.Tick = explore.OneOf(s.Tick, 2*time.Millisecond)
}

// checkZero shows that an idle lock has given its queue back.
func checkZero[L comparable](l *L) {
	var zero L
	explore.Assert(*l == zero, "an idle lock is its zero value")
}

// maybeSettle lets the threads that have started go to sleep, or not.
func maybeSettle() {
	if explore.OneOf(false, true) {
		explore.Settle()
	}
}

// cancellable returns a context, and a function that cancels it in a step.
func cancellable() (context.Context, func()) {
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, func() {
		explore.Step()
		cancel()
	}
}

// doomed returns a context that a thread of its own cancels, at any step.
func doomed() context.Context {
	ctx, cancel := cancellable()
	explore.Go(cancel)
	return ctx
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func get[T any](value T, err error) T {
	must(err)
	return value
}
