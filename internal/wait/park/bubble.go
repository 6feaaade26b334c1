package park

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// A relay is the sleep of a lock's waiter in a testing/synctest bubble.
//
// One that cannot be cancelled sleeps on its semaphore, as it would outside. One that can must block
// durably, or its deadline would never pass, so it sleeps on a channel of the bubble. But a lock may be
// shared with goroutines outside, for which a send there is fatal. Their wake-ups arrive in two ways:
//
//  1. The sleeper polls its state, on the bubble's clock.
//  2. That clock stands still while a goroutine of the bubble sleeps on a semaphore. So the outsider
//     wakes all of those too, and each makes the sends that are owed before it sleeps again.
type relay struct {
	*sleeper
	bubble   string
	since    time.Time      // it began to poll
	deadline time.Time      // at which to poll in any case, or zero
	entry    Waiter[*relay] // in relays, while it sleeps
}

var (
	relaysMu sync.Mutex
	relays   Queue[*relay]

	relaysInUse atomic.Bool
)

// A lock's waiter hides its synchronisation from the race detector. So it must not be the one that runs
// a sync.Once of the time package, as the first timer does, and as the first use of the local zone would.
func init() {
	if race.Enabled {
		clock.NewTimer(time.Hour).Stop()
	}
}

// RelaysInUse reports whether any lock has been waited for in a bubble, with a Waiter from
// GetForLock. Until then, a wait that cannot be cancelled may as well not ask whether it is in one.
func RelaysInUse() bool { return relaysInUse.Load() }

//go:norace
func newRelay(w *sleeper) *relay {
	r := &relay{sleeper: w, bubble: bubbleID()}
	r.entry.Data = r
	relaysInUse.Store(true)
	return r
}

// WakeInBubbleAt makes a Block that can be cancelled return at the given time of its bubble.
// w must be from GetForLock, in a bubble.
//
//go:norace
func (w *sleeper) WakeInBubbleAt(t time.Time) { w.relay.deadline = t }

// bubbleID reads the caller's bubble from the heading of its stack trace, the
// only place where the runtime tells. It returns "" if there is none.
func bubbleID() string {
	buf := make([]byte, 128)
	heading, _, _ := bytes.Cut(buf[:runtime.Stack(buf, false)], []byte("\n"))
	_, id, _ := bytes.Cut(heading, []byte("synctest bubble "))
	return string(id[:len(id)-len(bytes.TrimLeft(id, "0123456789"))])
}

// wake follows a Wake that found the sleeper on its channel.
//
//go:norace
func (r *relay) wake() {
	if r.bubble != "" && r.bubble == bubbleID() {
		r.send()
		return
	}
	relaysMu.Lock()
	defer relaysMu.Unlock()
	for w := relays.Front(); w != nil; w = w.Next() {
		other := w.Data
		if other.bubble != r.bubble {
			continue
		}
		// One that is in the list and awake is about to sleep, and must not.
		if !other.state.CompareAndSwap(awake, woken) && other.state.CompareAndSwap(onSemaphore, woken) {
			other.semaphore.release()
		}
	}
}

//go:norace
func (r *relay) send() {
	select {
	case r.token <- struct{}{}:
	default:
	}
}

//go:norace
func (r *relay) block(done <-chan struct{}) (wasWoken bool) {
	relaysMu.Lock()
	for w := relays.Front(); w != nil; w = w.Next() {
		if other := w.Data; r.bubble != "" && other.bubble == r.bubble && other.state.Load() == woken {
			other.send()
		}
	}
	relays.PushBack(&r.entry)
	relaysMu.Unlock()

	wasWoken = true
	if done == nil {
		r.sleepOnSemaphore()
	} else {
		wasWoken = r.poll(done)
	}

	relaysMu.Lock()
	relays.Remove(&r.entry)
	relaysMu.Unlock()
	return wasWoken
}

// poll also returns for no reason, each time that the bubble's clock has moved on by a gap.
//
//go:norace
func (r *relay) poll(done <-chan struct{}) (wasWoken bool) {
	defer r.state.Swap(awake)
	if !r.state.CompareAndSwap(awake, onChannel) {
		return true
	}
	if r.since.IsZero() {
		r.since = clock.Now()
	}
	gap := pollGap(clock.Since(r.since))
	if left := clock.Until(r.deadline); left > 0 {
		gap = min(gap, left)
	}
	timer := clock.NewTimer(gap)
	defer timer.Stop()
	select {
	case <-r.token:
	case <-timer.C:
	case <-done:
		return false
	}
	return true
}

// pollGap returns the bubble's time until the next poll, each of which costs a
// microsecond or two of real time. The gaps grow, so that a year passes in 10,000 polls.
//
// But while a goroutine outside holds the lock, nothing stops the clock, and at an hour
// a poll it would overflow in 2262 after a few real seconds. So from 2100 on the gaps are short.
func pollGap(waited time.Duration) time.Duration {
	const growth, lastYearOfHaste = 64, 2099
	longest := time.Hour
	if clock.Now().UTC().Year() > lastYearOfHaste {
		longest = time.Second
	}
	return min(max(waited/growth, time.Millisecond), longest)
}
