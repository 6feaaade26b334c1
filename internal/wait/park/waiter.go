// Package park puts goroutines to sleep and keeps them in line. It knows nothing
// of lock policy. Sleeping is a channel wait, so it shows in the block profile.
package park

import (
	"bytes"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// A Waiter is one sleeping goroutine, with its lock's Data.
type Waiter[T any] struct {
	Data       T
	prev, next *Waiter[T]

	token chan struct{} // holds at most one wake-up
	timer *time.Timer

	// A channel made in a testing/synctest bubble must not be touched from
	// outside it. So a bubbled Waiter is never pooled, and a waker from
	// elsewhere sets foreign, which the sleeper polls.
	bubbled bool
	bubble  string
	foreign atomic.Bool
}

// A Pool recycles Waiters. The zero value is ready.
type Pool[T any] struct{ pool sync.Pool }

// Get returns a Waiter for the calling goroutine. Its Data is as last left.
func (p *Pool[T]) Get() *Waiter[T] {
	if clock.Bubbled() {
		return &Waiter[T]{token: make(chan struct{}, 1), bubbled: true, bubble: bubbleID()}
	}
	if w, ok := p.pool.Get().(*Waiter[T]); ok {
		return w
	}
	return &Waiter[T]{token: make(chan struct{}, 1)}
}

// Put recycles w, which must be in no Queue. A late Wake is harmless only to
// users that check their own condition after every Sleep.
func (p *Pool[T]) Put(w *Waiter[T]) {
	if !w.bubbled {
		p.pool.Put(w)
	}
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
func (w *Waiter[T]) Wake() {
	if w.bubbled && (w.bubble == "" || w.bubble != bubbleID()) {
		w.foreign.Store(true)
		return
	}
	select {
	case w.token <- struct{}{}:
	default:
	}
}

// A Reason is why Sleep returned.
type Reason uint8

// The reasons.
const (
	Woken Reason = iota
	Cancelled
	TimedOut
)

// Sleep waits for Wake, for done to be closed, or for a positive timeout to pass.
func (w *Waiter[T]) Sleep(done <-chan struct{}, timeout time.Duration) Reason {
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

func (w *Waiter[T]) sleep(done <-chan struct{}, timeout time.Duration) Reason {
	var expired <-chan time.Time
	if timeout > 0 {
		if w.timer == nil {
			w.timer = time.NewTimer(timeout)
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
