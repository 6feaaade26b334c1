//go:build explore

package main

import (
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/test/explore/fake/sync"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/tas"
)

func condScenarios() []scenario {
	return []scenario{
		{"cond/signal", 30, condSignal},
		{"cond/cancel", 60, condCancel},
		{"cond/stray", 20, condStray},
		{"cond/read-lock", 40, condUnderReadLock},
	}
}

// tokens is a semaphore made of a condition.
type tokens struct {
	mu   sync.Mutex
	cond tas.Cond
	n    explore.Data
}

func newTokens() *tokens {
	anyMachine()
	t := new(tokens)
	t.cond.L = &t.mu
	return t
}

func (t *tokens) give(n int, notify func()) {
	t.mu.Lock()
	t.n.Set(t.n.Get() + n)
	t.mu.Unlock()
	notify()
}

// take trusts an error from wait, and does not look for a token after it.
func (t *tokens) take(wait func() error) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.n.Get() == 0 {
		if wait() != nil {
			return false
		}
	}
	t.n.Set(t.n.Get() - 1)
	return true
}

func (t *tokens) mustTake() { t.take(func() error { t.cond.Wait(); return nil }) }

func (t *tokens) mustTakeInLine() {
	ctx, _ := cancellable()
	t.take(func() error { return t.cond.WaitContext(ctx) })
}

func condSignal() {
	t := newTokens()
	explore.Go(t.mustTake)
	explore.Go(explore.OneOf(t.mustTake, t.mustTakeInLine))
	maybeSettle()
	if explore.OneOf(false, true) {
		t.give(2, t.cond.Broadcast)
	} else {
		explore.Go(func() { t.give(1, t.cond.Signal) })
		t.give(1, t.cond.Signal)
	}
}

// condCancel has one token for two waiters. The first may be cancelled, or else passes the token on.
func condCancel() {
	t := newTokens()
	notify := explore.OneOf(t.cond.Signal, t.cond.Broadcast)
	ctx, cancel := cancellable()
	explore.Go(func() {
		if t.take(func() error { return t.cond.WaitContext(ctx) }) {
			t.give(1, notify)
		}
	})
	maybeSettle()
	explore.Go(explore.OneOf(t.mustTake, t.mustTakeInLine))
	maybeSettle()
	explore.Go(cancel)
	t.give(1, notify)
}

// condStray has a signal for nobody meet a plain waiter, which must not cost a later waiter its own.
func condStray() {
	t := newTokens()
	explore.Go(t.mustTake)
	explore.Go(explore.OneOf(t.cond.Signal, t.cond.Broadcast))
	t.give(1, t.cond.Signal)
	explore.Join()
	explore.Go(t.mustTakeInLine)
	explore.Settle()
	t.give(1, t.cond.Signal)
}

// condUnderReadLock has waiters that hold L at the same time, and so are counted at the same time.
func condUnderReadLock() {
	var mu lwlock.RWMutex
	var ready explore.Data
	cond := tas.NewCond(mu.RLocker())
	cond.Signal() // its first use takes a lock, which would only add steps
	for range 2 {
		explore.Go(func() {
			mu.RLock()
			for ready.Get() == 0 {
				cond.Wait()
			}
			mu.RUnlock()
		})
	}
	explore.Settle()
	mu.Lock()
	ready.Set(1)
	mu.Unlock()
	cond.Broadcast()
}
