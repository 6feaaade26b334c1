//go:build explore

package main

import (
	"context"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/tas"
)

func tasScenarios() []scenario {
	scenarios := []scenario{
		{"tas/contend", 120, func() { contend(new(tas.Lock)) }},
		{"tas/try", 10, tasTry},
		{"tas/cancel", 160, tasCancel},
		{"tas/prompt", 20, tasPrompt},
		{"tas/prompt-cancel", 20, tasPromptCancel},
		{"tas/turn", 2, tasTurn},
	}
	// The delay makes no difference here, so each acquire runs with one.
	for _, name := range []string{"tas+none", "ttas+none", "cas+none"} {
		scenarios = append(scenarios, scenario{"textbook/" + name, 10, func() { contend(get(tas.New(name))) }})
	}
	for _, v := range textbook.Named {
		scenarios = append(scenarios, scenario{"textbook/" + v.Name, 30, func() { contend(v.New()) }})
	}
	return scenarios
}

func locked(l sync.Locker, g *guarded) {
	l.Lock()
	g.write()
	l.Unlock()
}

// contend has two threads behind a holder that comes back for more.
func contend(l sync.Locker) {
	anyMachine()
	g := new(guarded)
	l.Lock()
	g.beginWrite()
	explore.Go(func() { locked(l, g) })
	explore.Go(func() { locked(l, g) })
	maybeSettle()
	g.endWrite()
	l.Unlock()
	locked(l, g)
	explore.Join()
	locked(l, g)
}

func tasTry() {
	anyMachine()
	l, g := new(tas.Lock), new(guarded)
	explore.Go(func() { locked(l, g) })
	explore.Go(func() { locked(l, g) })
	if l.TryLock() {
		g.write()
		l.Unlock()
	}
	explore.Join()
	explore.Assert(l.TryLock(), "the lock is free at the end")
}

func lockedUnlessCancelled(ctx context.Context, l *tas.Lock, g *guarded) {
	if l.LockContext(ctx) == nil {
		g.write()
		l.Unlock()
	}
}

// tasCancel cancels a waiter, which may have another before or behind it, at any step.
func tasCancel() {
	s := explore.Set()
	s.CPUs = explore.OneOf(1, 2)
	s.Tick = explore.OneOf(s.Tick, 400*time.Microsecond, 2*time.Millisecond) // its turn is far, due, or overdue
	l, g := new(tas.Lock), new(guarded)
	l.Lock()
	ctx, cancel := cancellable()
	explore.Go(func() { lockedUnlessCancelled(ctx, l, g) })
	if explore.OneOf(false, true) {
		explore.Go(func() { locked(l, g) })
	}
	maybeSettle()
	explore.Go(cancel)
	l.Unlock()
	locked(l, g)
	explore.Join()
	explore.Assert(l.TryLock(), "the lock is free at the end")
}

// tasPrompt shows that waiters who are asleep before an Unlock begins are woken, and need no poll.
func tasPrompt() {
	anyMachine()
	explore.Set().NoRescue = true
	l, g := new(tas.Lock), new(guarded)
	l.Lock()
	explore.Go(func() { locked(l, g) })
	explore.Go(func() { locked(l, g) })
	explore.Settle()
	l.Unlock()
}

// tasPromptCancel shows that a waiter which is cancelled passes its place and its wake-up on.
func tasPromptCancel() {
	anyMachine()
	l, g := new(tas.Lock), new(guarded)
	l.Lock()
	ctx, cancel := cancellable()
	explore.Go(func() { lockedUnlessCancelled(ctx, l, g) })
	explore.Settle()
	explore.Go(func() { locked(l, g) })
	explore.Settle()
	explore.Go(cancel)
	l.Unlock()
}

// tasTurn shows that a holder which relocks at once cannot keep out a waiter whose turn has come.
func tasTurn() {
	explore.Set().Tick = 2 * time.Millisecond
	l, g := new(tas.Lock), new(guarded)
	l.Lock()
	explore.Go(func() { locked(l, g) })
	explore.Settle()
	for range 3 {
		l.Unlock()
		l.Lock()
	}
	explore.Assert(g.writes == 1, "the waiter has had the lock")
	l.Unlock()
}
