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
		{"tas/contend", 100, tasContend},
		{"tas/unfenced", 60, tasUnfenced},
		{"tas/profiled", 20, tasProfiled},
		{"tas/two-locks", 30, tasTwoLocks},
		{"tas/try", 10, tasTry},
		{"tas/cancel", 100, tasCancel},
		{"tas/cancel-first", 20, tasCancelFirst},
		{"tas/turn", 4, func() { turn(new(tas.Lock)) }},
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

// With a fence in Unlock there is no timer, so every lost wake-up is a deadlock.
func tasContend() {
	l := new(tas.Lock)
	contend(l)
	checkZero(l)
}

// tasUnfenced has an Unlock with no fence meet a new queue, whose sleeper may be cancelled.
func tasUnfenced() {
	explore.Set().UnfencedUnlock = true
	l, g := new(tas.Lock), new(guarded)
	l.Lock()
	if explore.OneOf(false, true) {
		ctx := doomed()
		explore.Go(func() { lockedUnlessCancelled(ctx, l, g) })
	}
	explore.Go(func() { locked(l, g) })
	l.Unlock()
	explore.Join()
	checkZero(l)
}

// tasProfiled has wake-ups that mean nothing.
func tasProfiled() {
	explore.Set().MutexProfile = 1
	tasContend()
}

// tasTwoLocks lets one lock's queue be lent to another while a thread still points to it.
func tasTwoLocks() {
	anyMachine()
	var locks [2]tas.Lock
	var data [2]guarded
	both := func() {
		locked(&locks[0], &data[0])
		locked(&locks[1], &data[1])
	}
	locks[0].Lock()
	locks[1].Lock()
	explore.Go(both)
	explore.Go(both)
	maybeSettle()
	locks[0].Unlock()
	maybeSettle()
	locks[1].Unlock()
	explore.Join()
	checkZero(&locks)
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
	s.Tick = explore.OneOf(s.Tick, 200*time.Microsecond, 2*time.Millisecond) // its turn is far, near, or over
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
	checkZero(l)
}

// tasCancelFirst shows that a waiter which is cancelled passes its place and its wake-up on.
func tasCancelFirst() {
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

// turn shows that a holder which relocks at once cannot keep out a waiter whose turn has come.
func turn(l sync.Locker) {
	explore.Set().Tick = 200 * time.Microsecond // so that it is woken to compete first
	g := new(guarded)
	l.Lock()
	explore.Go(func() { locked(l, g) })
	explore.Settle()
	for range 4 {
		l.Unlock()
		l.Lock()
	}
	explore.Assert(g.writes == 1, "the waiter has had the lock")
	l.Unlock()
}
