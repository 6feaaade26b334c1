package tas

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// How a Lock's waiters sleep:
//
//  1. They line up. Only the first competes for the lock; the rest sleep until
//     they are first.
//  2. Before the first one sleeps it raises alert. The next Unlock sees that, and
//     wakes it.
//  3. Unlock has no fence, and one that has already looked will miss the alert. So
//     the first waiter also polls, at growing intervals. No wake-up is needed for
//     progress; it only makes progress prompt.
//  4. When the first waiter's turn has come, Unlock gives up its CPU, since with
//     every CPU busy the waiter may not even be running. If that is not enough,
//     a turn later it hands the lock over without releasing it. The holder keeps
//     the time, because the waiter cannot.
type queue struct {
	alert   atomic.Bool // the first waiter wants to be woken
	stalled atomic.Bool // a waiter has joined since the last Unlock

	_ raw.Pad // every Unlock reads those two

	mu      sync.Mutex
	waiters park.Queue[atomic.Uint32] // Data is a role
	since   clock.Watch               // when the first waiter became first
	// The holder looks at the clock after 1, 2, 4, … unlocks, so the look is
	// cheap for short holds and timely for long ones.
	stride uint32
}

// A waiter's role.
const (
	behind   = iota
	first    // competing, or asleep with a poll timer
	yielding // first, but at the back of the scheduler's queue: not to be handed the lock
	granted  // off the queue, and holding the lock
)

const (
	maxStride = 127

	// A turn is cycle divided by the number of waiters, within these bounds. A
	// change of goroutine costs some microseconds, which sets the lower one.
	cycle = 4 * time.Millisecond

	minTurn = 100 * time.Microsecond
	maxTurn = 500 * time.Microsecond

	firstPoll = 100 * time.Microsecond
	lastPoll  = 100 * time.Millisecond
)

var waiters park.Pool[atomic.Uint32]

type waiter = park.Waiter[atomic.Uint32]

// wait queues for l, and reports whether it got l before done was closed.
func (l *Lock) wait(done <-chan struct{}) bool {
	spin.RefreshParallel()
	w := waiters.Get()
	defer waiters.Put(w)
	q := l.enqueue(w)
	watch := newWatchdog()
	yielded := spin.Off
	for poll := firstPoll; ; {
		timeout := watch.check()
		switch w.Data.Load() {
		case granted:
			return true
		case first:
			if l.TryLock() {
				l.leave(q, w)
				return true
			}
			if !yielded && w.Data.CompareAndSwap(first, yielding) {
				yielded = true
				runtime.Gosched()
				w.Data.Store(first)
				continue
			}
			q.alert.Store(true)
			if l.TryLock() {
				l.leave(q, w)
				return true
			}
			timeout = min(timeout, poll)
			poll = min(2*poll, lastPoll)
		}
		switch w.Sleep(done, timeout) {
		case park.Cancelled:
			l.abandon(q, w)
			return false
		case park.Woken:
			yielded, poll = true, firstPoll
			if w.Data.Load() == first && (l.TryLock() || l.spin()) {
				l.leave(q, w)
				return true
			}
		}
	}
}

func (l *Lock) enqueue(w *waiter) *queue {
	if l.queue.Load() == nil {
		l.queue.CompareAndSwap(nil, new(queue))
	}
	q := l.queue.Load()
	w.Data.Store(behind)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiters.PushBack(w)
	if q.waiters.Len() == 1 {
		l.promote(q)
	}
	q.stalled.Store(true)
	return q
}

// promote starts the turn of whoever is first now. q.mu is held.
func (l *Lock) promote(q *queue) {
	w := q.waiters.Front()
	if w == nil {
		atomic.StoreUint32(&l.queued, 0)
		return
	}
	w.Data.Store(first)
	q.since = clock.Start()
	q.alert.Store(true)
	atomic.StoreUint32(&l.queued, 1)
}

// leave takes out the first waiter, which holds l. Its Unlock wakes the next.
func (l *Lock) leave(q *queue, w *waiter) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.waiters.Remove(w)
	l.promote(q)
}

// abandon takes out a cancelled waiter, and passes on whatever it was given.
func (l *Lock) abandon(q *queue, w *waiter) {
	q.mu.Lock()
	role := w.Data.Load()
	if role != granted {
		q.waiters.Remove(w)
	}
	if role == first {
		l.promote(q)
		if next := q.waiters.Front(); next != nil {
			next.Wake() // the lock may be free, with no Unlock to come
		}
	}
	q.mu.Unlock()
	if role == granted {
		l.Unlock()
	}
}

// serve is Unlock when it is time to look at the queue.
func (l *Lock) serve(q *queue) {
	q.mu.Lock()
	w := q.waiters.Front()
	wake := q.alert.Load() && q.alert.Swap(false)
	turn := min(max(cycle/time.Duration(q.waiters.Len()+1), minTurn), maxTurn)
	waited := q.since.Age()
	due := w != nil && waited > turn
	if q.stalled.Load() {
		q.stalled.Store(false)
	}
	if q.stride = min(2*q.stride+1, maxStride); wake || due {
		q.stride = 0
	}
	atomic.StoreUint32(&l.queued, uint32(min(q.waiters.Len(), 1))*(1+q.stride))
	if due && waited > 2*turn && w.Data.CompareAndSwap(first, granted) {
		q.waiters.Remove(w)
		l.promote(q)
		wake = true
	} else {
		atomic.StoreUint32(&l.state, 0)
	}
	q.mu.Unlock()
	if wake && w != nil {
		w.Wake()
	}
	if due {
		runtime.Gosched() // give the waiter this CPU, in case there is no other
	}
}
