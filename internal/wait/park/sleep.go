package park

import (
	"bytes"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A sleeper is the part of a Waiter that the runtime puts to sleep.
type sleeper struct {
	token chan struct{} // holds at most one wake-up
	timer *clock.Timer

	// A channel made in a testing/synctest bubble must not be touched from
	// outside it. So a bubbled Waiter is never pooled, and a waker from
	// elsewhere sets foreign, which the sleeper polls.
	bubbled bool
	bubble  string
	foreign atomic.Bool
}

func newSleeper(bubbled bool) sleeper {
	var bubble string
	if bubbled {
		bubble = bubbleID()
	}
	return sleeper{token: make(chan struct{}, 1), bubbled: bubbled, bubble: bubble}
}

// bubbleID reads the caller's bubble from the heading of its stack trace, the
// only place where the runtime tells. It returns "" if there is none.
func bubbleID() string {
	buf := make([]byte, 128)
	heading, _, _ := bytes.Cut(buf[:runtime.Stack(buf, false)], []byte("\n"))
	_, id, _ := bytes.Cut(heading, []byte("synctest bubble "))
	return string(id[:len(id)-len(bytes.TrimLeft(id, "0123456789"))])
}

// Wake ends the present Sleep, or the next one. It never blocks.
func (w *sleeper) Wake() {
	if w.bubbled && (w.bubble == "" || w.bubble != bubbleID()) {
		w.foreign.Store(true)
		return
	}
	select {
	case w.token <- struct{}{}:
	default:
	}
}

// Sleep waits for Wake, for done to be closed, or for a positive timeout to pass.
func (w *sleeper) Sleep(done <-chan struct{}, timeout time.Duration) Reason {
	if !w.bubbled {
		return w.sleep(done, timeout)
	}
	// The bubble's clock moves only when all its goroutines are blocked, so
	// these polls cost next to nothing.
	for poll, left := time.Millisecond, timeout; !w.foreign.Swap(false); poll = min(2*poll, time.Second) {
		if timeout > 0 && left <= poll {
			return w.sleep(done, left)
		}
		if r := w.sleep(done, poll); r != TimedOut {
			return r
		}
		left -= poll
	}
	return Woken
}

func (w *sleeper) sleep(done <-chan struct{}, timeout time.Duration) Reason {
	var expired <-chan time.Time
	if timeout > 0 {
		if w.timer == nil {
			w.timer = clock.NewTimer(timeout)
		} else {
			w.timer.Reset(timeout)
		}
		defer w.timer.Stop()
		expired = w.timer.C
	} else if done == nil {
		<-w.token
		return Woken
	}
	select {
	case <-w.token:
		return Woken
	case <-done:
		return Cancelled
	case <-expired:
		return TimedOut
	}
}

// A Gate lets one goroutine through at a time. Those that wait take no thread.
type Gate chan struct{}

// NewGate returns an open Gate.
func NewGate() Gate { return make(Gate, 1) }

// Enter waits for the Gate, and reports whether it got it before either channel was closed.
func (g Gate) Enter(done, alsoDone <-chan struct{}) bool {
	select {
	case g <- struct{}{}:
		return true
	case <-done:
	case <-alsoDone:
	}
	return false
}

// Leave lets the next one through.
func (g Gate) Leave() { <-g }
