// Package spin has the one policy that says how to wait for a lock: poll, stand off, or sleep.
// It decides only how long a wait takes, and never who gets what.
//
// The standard locks soon sleep. A waiter here does that too, unless something else has been paying
// for its lock:
//
//  1. It polls, since most holds end long before a sleeper could be woken.
//  2. It stands off first, if the lock's cache line is saturated. A second CPU then adds no
//     work, and only takes the line from one that is faster alone.
//  3. It yields every few microseconds meanwhile, so that timers and other goroutines get its CPU
//     about as often as if it had slept.
//
// What has been paying is kept in a [Backoff], which rests a tactic after it has failed, and for longer if it keeps failing.
// A [Role] says which tactics a waiter may use.
//
// Budgets are in time and not in delays, since one PAUSE costs 10 cycles on one CPU and 140 on another.
package spin

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

const (
	// About one transfer of a cache line. Each poll costs the holder one.
	shortestGap = 50 * time.Nanosecond
	// The longest that a lock's waiters keep their CPUs between two yields, and one step of a stand-off.
	// A yield costs a fiftieth of it.
	quantum = 10 * time.Microsecond
	// What a sleep costs: an idle CPU takes this long to take a woken goroutine over from its waker's.
	pollLimit = 64 * time.Microsecond
	// Waits that are further apart than this are rare. And a waiter whose yields have taken this long sleeps.
	longAbsence = time.Millisecond

	// Polling may take up to four fifths of one CPU for each lock. Beyond that the lock is the bottleneck,
	// and more pollers only pass its line round. The burst lets one long wait through.
	budgetParts, budgetWhole = 4, 5
	budgetBurst              = 2 * quantum
	// What a wait is charged before it has paused: the lock's line has gone to and fro.
	entryCharge = 4 * shortestGap
)

// A Policy is what the waiters for one lock have learned. The zero value is ready. They share it
// without locking, and a lost update costs only time.
type Policy struct {
	polling   Backoff
	surveying Backoff // rests while surveys find room
	sharing   Backoff // of the line with other CPUs; while it rests, waiters stand off

	budget   moment // when the polling so far will have been paid for, which is about when the last wait was
	yieldDue moment
	stoodOff moment // when the last stand-off ends
}

// A lock that is idle equals its zero value, so what is learned of it is kept here, by its address.
// Few locks are contended at the same time, and this is a prime, so they seldom meet.
var policies [251]struct {
	Policy
	_ [raw.LinePad - unsafe.Sizeof(Policy{})]byte
}

// For returns the Policy of the lock that has the given word.
func For(word *uint32) *Policy {
	return &policies[uintptr(unsafe.Pointer(word))%uintptr(len(policies))].Policy
}

// machine is all that a Policy sees and does. Tests replace it.
var machine = struct {
	now       func() time.Duration
	pause     func(time.Duration) time.Duration
	yield     func()
	saturated func(word *uint32) bool
	parallel  func(Role) bool
}{Now, Pause, runtime.Gosched, saturated, parallel}

func parallel(r Role) bool {
	if r&crossesProcesses != 0 {
		return ParallelProcesses()
	}
	if !Parallel() {
		RefreshParallel()
	}
	return Parallel()
}

// Poll calls try until it succeeds, and reports whether it did. If not, the caller must sleep.
//
// word is the lock's. Any of the bits in stalled shows there that the holder is not running. It
// may then need the caller's own CPU, so nobody polls for it.
func (p *Policy) Poll(r Role, word *uint32, stalled uint32, try func() bool) bool {
	if Off || isSet(word, stalled) || !machine.parallel(r) {
		return false
	}
	now := machine.now()
	if now < 0 || p.polling.Resting(now) { // a synctest bubble's clock is none to learn by
		return false
	}
	isRare := now-p.budget.get() > longAbsence
	if p.charge(r, now, entryCharge) > budgetBurst {
		if mustStayAwake := r&standsOff != 0 && r&yields == 0; !mustStayAwake {
			p.polling.Fail(now, now, pollLimit)
			return false
		}
		p.sharing.Fail(now, now, pollLimit) // its sleep would hold others up, or cost the holder a system call
	}
	switch {
	case isRare && r&sleepsIfRare != 0:
		return false
	case isRare:
		r &^= yields // every goroutine that is runnable might use a whole time slice first
	case r&surveys != 0 && p.isSaturated(now, word):
		// One that stands off is enough to notice when the lock is free again.
		if r&standsOff == 0 || p.stoodOff.until(now) > 0 {
			return false
		}
		now = p.standOff(r, now)
	}
	return p.poll(r, now, word, stalled, try)
}

func isSet(word *uint32, bits uint32) bool { return bits != 0 && atomic.LoadUint32(word)&bits != 0 }

// charge spends so much of the budget from start on, and returns what was owed before that.
func (p *Policy) charge(r Role, start, spent time.Duration) (owed time.Duration) {
	if r&budgeted == 0 {
		p.budget.refresh(start) // which only shows that waits are not rare
		return 0
	}
	owed = p.budget.until(start)
	p.budget.set(start + owed + spent*budgetWhole/budgetParts)
	return owed
}

func (p *Policy) isSaturated(now time.Duration, word *uint32) bool {
	switch {
	case p.sharing.Resting(now):
		return true
	case p.surveying.Resting(now):
		return false
	case machine.saturated(word):
		p.surveying.Pay()
		p.sharing.Fail(now, now, pollLimit)
		return true
	}
	p.sharing.Pay()
	p.surveying.Fail(now, now, 0)
	return false
}

// standOff leaves the lock alone for several times as long as it has just been shared. It returns the time after that.
func (p *Policy) standOff(r Role, now time.Duration) time.Duration {
	shared := max(now-p.stoodOff.get(), shortestGap)
	for end := now + min(wasteOneIn*shared, pollLimit); now < end; {
		p.stoodOff.set(now + quantum)
		now += machine.pause(quantum)
		if r&yields != 0 {
			now = p.yield(now)
		}
	}
	return now
}

// poll is the rest of Poll: runs of polls, with a yield between two.
func (p *Policy) poll(r Role, began time.Duration, word *uint32, stalled uint32, try func() bool) bool {
	now, polled, run := began, time.Duration(0), quantum
	if r&yields != 0 {
		run = p.yieldDue.until(now)
	}
	for ; now-began < longAbsence && !p.polling.Resting(now); run = quantum {
		var paused time.Duration
		var succeeded bool
		for paused < run && !succeeded && !isSet(word, stalled) {
			paused += machine.pause(gapAfter(polled + paused))
			succeeded = try()
		}
		p.charge(r, now, paused)
		now, polled = now+paused, polled+paused
		if succeeded {
			p.polling.pay(1) // the sleep that it saved takes about a microsecond of CPU
			return true
		}
		if polled >= pollLimit || r&yields == 0 || isSet(word, stalled) {
			break
		}
		now = p.yield(now)
		if try() {
			if paused > 0 { // in vain: what ended the wait was that the caller gave up its CPU
				p.polling.Fail(began, now, paused)
			}
			return true
		}
	}
	if polled > 0 {
		p.polling.Fail(began, now, polled)
		RefreshParallel()
	}
	return false
}

// gapAfter makes a long wait poll less often. It ends only a little late for that.
//
//go:norace
func gapAfter(polled time.Duration) time.Duration {
	if knobs.Get().Delay == raw.WFE {
		return quantum // a poll may then sleep for 100 µs, so there must be few
	}
	return max(shortestGap, polled/wasteOneIn)
}

// yield returns the time after it.
func (p *Policy) yield(before time.Duration) time.Duration {
	p.yieldDue.set(before + quantum)
	machine.yield()
	return max(machine.now(), before) // which counts the pauses, even where the clock stands still
}
