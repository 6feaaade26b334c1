//go:build explore

package main

import (
	"context"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/stuck"
	"github.com/spinwright/spinwright/tas"
)

func tasScenarios() []scenario {
	scenarios := []scenario{
		{"tas/contend", 100, tasContend},
		{"tas/profiled", 20, tasProfiled},
		{"tas/two-locks", 30, tasTwoLocks},
		{"tas/try", 10, tasTry},
		{"tas/cancel", 100, tasCancel},
		{"tas/cancel-first", 20, tasCancelFirst},
		{"tas/hand-offs", 40, func() { handOffs(new(tas.Lock)) }},
		{"tas/cancel-hand-off", 40, func() { cancelHandOff(new(tas.Lock)) }},
		{"tas/stuck", 20, tasStuck},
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

func tasContend() {
	l := new(tas.Lock)
	contend(l)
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
	anyMachine()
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

// overtake has the caller, which holds l, overtake the first of one or two sleepers until a round of hand-offs is due.
func overtake(l sync.Locker, sleepers int) {
	explore.Set().Tick = 2 * time.Millisecond
	for range sleepers {
		explore.Settle()
		l.Unlock()
		l.Lock()
	}
	explore.Settle()
}

// handOffs shows that a holder which relocks at once cannot keep the sleepers out.
func handOffs(l sync.Locker) {
	sleepers, g := explore.OneOf(1, 2), new(guarded)
	l.Lock()
	for range sleepers {
		explore.Go(func() { locked(l, g) })
	}
	overtake(l, sleepers)
	if g.writes == 0 { // neither has won by itself
		l.Unlock()
		l.Lock()
		explore.Assert(g.writes == sleepers, "every sleeper has had the lock")
	}
	l.Unlock()
}

// cancelHandOff cancels a sleeper as a round of hand-offs reaches it.
func cancelHandOff[L comparable, P interface {
	*L
	sync.Locker
	LockContext(context.Context) error
}](l P) {
	g := new(guarded)
	ctx, cancel := cancellable()
	l.Lock()
	explore.Go(func() {
		if l.LockContext(ctx) == nil {
			g.write()
			l.Unlock()
		}
	})
	explore.Go(func() { locked(l, g) })
	overtake(l, 2)
	explore.Go(cancel)
	l.Unlock()
	locked(l, g)
	explore.Join()
	checkZero((*L)(l))
}

// tasStuck has the alarm wake a sleeper at any step. It has a policy of its own, which does not outlast the run.
func tasStuck() {
	explore.Set().Tick = 2 * time.Millisecond
	var l latch.Latch
	kind, reports := latch.Kind{Stuck: stuck.NewPolicy("", 0)}, 0
	kind.Stuck.Set(time.Millisecond, func(time.Duration, []byte) { reports++ })
	l.Lock(&kind)
	explore.Go(func() {
		l.Lock(&kind)
		l.Unlock(&kind)
	})
	maybeSettle()
	l.Unlock(&kind)
	explore.Join()
	explore.Assert(reports <= 1, "a wait is reported at most once")
	checkZero(&l)
}
