package spin

import (
	"math/rand/v2"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// A Spinner is one goroutine, as it waits for a tas.Lock or an lwlock.Lock.
//
// Polling finely is best while the lock is mostly free: the waiter takes it the moment
// that it can. It is worst once the lock is the bottleneck. Then a second CPU adds no work,
// and only pulls the lock's cache line away from one that would be faster alone. One wait
// cannot tell the two apart, but the share of its time that a goroutine spends waiting can.
//
// So each goroutine has an account:
//
//  1. Waiting runs up a debt, and working pays it off.
//  2. Over the limit, the goroutine stands off before it polls, and leaves the lock to the others.
//  3. It may do that only so many times for each sleep. So the goroutines that are waiting for
//     its CPU get it soon, and join the lock's queue, where their waits are bounded.
//  4. One that has used them all up gets credit, so that it is the others' turn to stand off.
//
// All of this decides only how long a wait takes.
type Spinner struct {
	account *account
	id      int64
}

type account struct {
	owner      word // the last Spinner that slept
	standOffs  word // that it has left
	credit     word // for waits that are not charged
	paidOff    word // when the debt will be, as a time since origin
	nextSurvey word // likewise; see StandAside
	transfers  word // what the last short wait that was timed took beyond its pauses
}

// A word does not order the goroutines that share it, for the race detector.
type word struct{ v atomic.Int64 }

func (w *word) get() int64 {
	race.Disable()
	v := w.v.Load()
	race.Enable()
	return v
}

func (w *word) set(v int64) {
	race.Disable()
	w.v.Store(v)
	race.Enable()
}

// timeLeft reads w as a time. One that is far ahead comes from the other side of a
// synctest bubble's edge, where the clock differs.
func (w *word) timeLeft(now time.Duration) time.Duration {
	if left := time.Duration(w.get()) - now; 0 < left && left < time.Millisecond {
		return left
	}
	return 0
}

// Goroutines that share an account misjudge each other, but only the running ones matter.
var accounts [1024]struct {
	account
	_ [raw.LinePad - unsafe.Sizeof(account{})]byte
}

var origin = clock.Start()

// Me returns the calling goroutine. It goes by the address of the stack, so calls that
// must agree have to come from one function, with no sleep between them and their use.
func Me() Spinner {
	id := route.Hash()
	return Spinner{&accounts[id%len(accounts)].account, int64(id)}
}

// Contend spins for a lock that the caller has found held, for as long as that pays.
// isWaker reports whether a goroutine that it has woken may be waiting for its CPU.
func (s Spinner) Contend(lockWord *uint32, poll func() Sight, isWaker func() bool) Outcome {
	if Off || !Parallel() {
		return pollOnce(poll)
	}
	now := origin.Elapsed()
	debt := s.account.paidOff.timeLeft(now)
	if debt > debtLimit {
		left := s.account.standOffs.get()
		if left == 0 || s.account.owner.get() != s.id || isWaker() {
			return Declined
		}
		s.account.standOffs.set(left - 1)
		standOff()
		now, debt = origin.Elapsed(), debtAfterStandOff
	}
	return s.await(poll, crowdAt(lockWord), now, debt)
}

// Await is Contend for a waiter that holds others up, and so must not stand off.
func (s Spinner) Await(poll func() Sight) Outcome {
	if Off || !Parallel() {
		return pollOnce(poll)
	}
	now := origin.Elapsed()
	return s.await(poll, nil, now, min(s.account.paidOff.timeLeft(now), debtAfterStandOff))
}

// Slept is called after a sleep.
func (s Spinner) Slept() {
	var credit time.Duration
	if s.account.owner.get() == s.id && s.account.standOffs.get() == 0 {
		credit = creditAfterStandOffs
	}
	s.account.credit.set(int64(credit))
	s.account.owner.set(s.id)
	s.account.standOffs.set(standOffsPerSleep)
	s.account.paidOff.set(int64(origin.Elapsed() + debtAfterSleep))
}

func (s Spinner) await(poll func() Sight, others *crowd, start, debt time.Duration) Outcome {
	sampled := rand.Uint32N(shortWaitsPerTiming) == 0
	outcome, paused := pollFinely(poll, others)
	charge := debtPerWait * (s.lengthOfWait(start, paused, sampled) + unseenWait)
	if credit := time.Duration(s.account.credit.get()); credit > 0 {
		s.account.credit.set(int64(credit - charge))
		charge = 0
	}
	s.account.paidOff.set(int64(start + debt + charge))
	return outcome
}

// lengthOfWait adds the line's transfers to the pauses. Only the clock sees those, but reading
// it lengthens the hold that has just begun. So a short wait mostly borrows an earlier one's figure.
func (s Spinner) lengthOfWait(start, paused time.Duration, sampled bool) time.Duration {
	short := paused < shortWait
	if short && !sampled {
		return paused + time.Duration(s.account.transfers.get())
	}
	// The clock also sees interrupts and changes of hands, which say nothing of the lock.
	waited := min(origin.Elapsed()-start, 2*paused+mostTransfers)
	if short {
		s.account.transfers.set(int64(max(0, waited-paused)))
	}
	return waited
}

func pollOnce(poll func() Sight) Outcome {
	if poll() == Taken {
		return Acquired
	}
	return Declined
}

// pollFinely also returns how long it paused while the lock was held. others may be nil.
func pollFinely(poll func() Sight, others *crowd) (outcome Outcome, held time.Duration) {
	var changingHands time.Duration
	var joined bool
	finest := shortestGap()
	for polls := 1; ; polls++ {
		sight := poll()
		if sight == Taken || sight == Hopeless || held > holdLimit || changingHands > handOverLimit {
			if joined {
				others.add(-1)
			}
			return outcomeOf(sight), held
		}
		if others != nil && polls == pollsBeforeCrowd {
			ahead := time.Duration(others.add(1) - 1)
			joined = true
			finest = max(finest, min(ahead*gapPerSpinner, holdLimit))
		}
		gap := max(finest, held/gapsPerWait)
		Pause(gap)
		if sight == ChangingHands {
			changingHands += gap
		} else {
			held += gap
		}
	}
}

func shortestGap() time.Duration {
	d := knobs.Get().Delay
	if d == raw.WFE {
		return holdLimit / pollsWithWFE
	}
	return max(finestGap, Cost(d))
}

func standOff() {
	if !clock.Nap(napLength) {
		Pause(spunStandOff)
	}
}
