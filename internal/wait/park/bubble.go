package park

import (
	"bytes"
	"runtime"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A sleeper in a testing/synctest bubble waits on its channel, so that it blocks
// durably and the bubble's clock moves on. Only a goroutine of the same bubble may
// send there. Any other waker only sets the state, which the sleeper polls.

// bubbleID reads the caller's bubble from the heading of its stack trace, the
// only place where the runtime tells. It returns "" if there is none.
func bubbleID() string {
	buf := make([]byte, 128)
	heading, _, _ := bytes.Cut(buf[:runtime.Stack(buf, false)], []byte("\n"))
	_, id, _ := bytes.Cut(heading, []byte("synctest bubble "))
	return string(id[:len(id)-len(bytes.TrimLeft(id, "0123456789"))])
}

func (w *sleeper) wakeInBubble() {
	if w.bubble == "" || w.bubble != bubbleID() {
		w.state.Store(woken)
		return
	}
	select {
	case w.token <- struct{}{}:
	default:
	}
}

//go:noinline
func (w *sleeper) blockInBubble(done <-chan struct{}) Reason {
	return w.sleepInBubble(done, w.deadline.Sub(clock.Now()))
}

func (w *sleeper) sleepInBubble(done <-chan struct{}, timeout time.Duration) Reason {
	var waited time.Duration
	for w.state.Swap(awake) != woken {
		gap := pollGap(waited)
		if left := timeout - waited; timeout > 0 && left <= gap {
			return w.receive(done, left)
		}
		if reason := w.receive(done, gap); reason != TimedOut {
			return reason
		}
		waited += gap
	}
	return Woken
}

// pollGap returns the bubble's time until the next poll, each of which costs a
// microsecond or two of real time. The gaps grow, so that a year passes in 10,000 polls.
//
// But while a goroutine outside holds the lock, nothing stops the clock, and at an hour
// a poll it would overflow in 2262 after a few real seconds. So from 2100 on the gaps are short.
func pollGap(waited time.Duration) time.Duration {
	const growth, lastYearOfHaste = 64, 2099
	longest := time.Hour
	if clock.Now().Year() > lastYearOfHaste {
		longest = time.Second
	}
	return min(max(waited/growth, time.Millisecond), longest)
}
