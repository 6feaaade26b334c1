package lwlock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// The wait protocol:
//
//  1. Try. On failure, join a queue and set its flag in the state word.
//  2. Try again. A release before the flag was set woke nobody, and this try sees
//     it. A release after it finds the flag. So no wake-up is lost.
//  3. If that try succeeds, leave the queue. Otherwise sleep.
//  4. A waker takes waiters off the queue under mu and signals them after it. A
//     waiter that is leaving and finds itself off the queue already waits for that
//     signal, so none is left over for its next wait.
//  5. A woken reader or writer competes with newcomers. Until it has won, rejoined
//     or given up, nobody else in the line is woken; then settle wakes the next
//     if the lock is to be had. So a cancelled waiter passes its wake-up on.
type queues struct {
	mu          sync.Mutex
	line        queue // readers and writers, in order
	claimant    queue // at most one
	varWaiters  queue
	freeWaiters queue
	competing   int // woken from the line, and not yet accounted for
	handedOver  clock.Watch
	handingOver atomic.Bool // the holder has just been woken, and nobody has given up on it yet

	stats counters
}

type (
	waiter = park.Waiter[waitState]
	queue  = park.Queue[waitState]
)

var waiters park.Pool[waitState]

type waitState struct {
	role    role
	status  status
	outcome outcome // set by the waker
	since   clock.Watch
}

type role uint8

const (
	asReader role = iota
	asWriter
	asClaimant
	asVarWaiter
	asFreeWaiter
)

// A status tells a waiter where it is without a search.
type status uint8

const (
	notWaiting    status = iota
	waiting              // in its queue
	wakeUpPending        // taken off it, with a signal on the way
)

type outcome uint8

const (
	retry     outcome = iota // something changed: look again
	succeeded                // the second try did, or the waker acted for the waiter
	cancelled
)

// A waiter at the front is handed the lock once it has waited this long. So that
// a long line cannot turn every release into a hand-over, which idles the lock
// until its new holder runs, they are also this far apart.
const turn = time.Millisecond

func (l *Lock) lockQueues() *queues {
	q := l.ensureQueues()
	q.mu.Lock()
	return q
}

func (l *Lock) ensureQueues() *queues {
	if l.queues.Load() == nil {
		l.queues.CompareAndSwap(nil, new(queues))
	}
	return l.queues.Load()
}

func (q *queues) of(r role) *queue {
	return [...]*queue{&q.line, &q.line, &q.claimant, &q.varWaiters, &q.freeWaiters}[r]
}

// setFlags makes the state word agree with the queues.
func (l *Lock) setFlags(q *queues) {
	var flags uint32
	if q.line.Len() > 0 && q.competing == 0 {
		flags |= wakeQueue
	}
	if q.varWaiters.Len()+q.freeWaiters.Len() > 0 {
		flags |= wakeWatchers
	}
	if q.claimant.Len() > 0 {
		flags |= wakeClaimant
	}
	if old := atomic.LoadUint32(&l.state) & (wakeQueue | wakeWatchers | wakeClaimant); old != flags {
		atomic.AddUint32(&l.state, flags-old)
	}
}

// take moves the first waiter of from to woken.
func take(from, woken *queue, o outcome) {
	w := from.Front()
	from.Remove(w)
	w.Data.status, w.Data.outcome = wakeUpPending, o
	woken.PushBack(w)
}

// takeGroup takes the line's first writer, or all its leading readers, and returns how many.
func (q *queues) takeGroup(woken *queue, o outcome) (n int) {
	for r := q.line.Front().Data.role; n == 0 || r == asReader && q.next(asReader); n++ {
		take(&q.line, woken, o)
	}
	return n
}

func (q *queues) next(r role) bool { return q.line.Len() > 0 && q.line.Front().Data.role == r }

// settle ends every change to the queues but a joining: it wakes the line if
// nothing else will, unlocks q, and sends the signals.
func (l *Lock) settle(q *queues, woken *queue) {
	l.setFlags(q)
	if atomic.LoadUint32(&l.state)&(wakeQueue|blocked) == wakeQueue {
		q.competing += q.takeGroup(woken, retry)
		l.setFlags(q)
	}
	q.mu.Unlock()
	for w := woken.Front(); w != nil; w = woken.Front() {
		woken.Remove(w)
		w.Wake()
	}
}

func (l *Lock) wakeAll(r role) {
	var woken queue
	q := l.lockQueues()
	for q.of(r).Len() > 0 {
		take(q.of(r), &woken, retry)
	}
	l.settle(q, &woken)
}

func overdue(w clock.Watch) bool { return w.Age() > turn }

// releaseAndWake releases under q.mu, so the watchers that it wakes are those of
// this hold, and not of a later one.
func (l *Lock) releaseAndWake(bit, shares uint32) {
	var woken queue
	q := l.lockQueues()
	released := succeeded
	if bit == claimed || shares > 0 {
		released = retry // readers are still in
	}
	for q.freeWaiters.Len() > 0 {
		take(&q.freeWaiters, &woken, released)
	}
	for q.varWaiters.Len() > 0 {
		take(&q.varWaiters, &woken, succeeded)
	}
	change := shares - bit
	// With readers staying in, a writer that woke to compete would leave a gap for more of them.
	if w := q.line.Front(); w != nil && (released == retry || overdue(w.Data.since) && overdue(q.handedOver)) {
		q.handedOver = clock.Start()
		q.handingOver.Store(true)
		if q.next(asReader) {
			change += uint32(q.takeGroup(&woken, succeeded))
		}
		if q.next(asWriter) {
			take(&q.line, &woken, succeeded)
			change += claimed
		}
	}
	atomic.AddUint32(&l.state, change)
	l.settle(q, &woken)
}

// queueUp waits in the line for a share or for the claim, and reports whether it got it.
func (l *Lock) queueUp(r role, done <-chan struct{}, t *timer) bool {
	try := l.tryShare
	if r == asWriter {
		try = l.tryClaim
	}
	w := newWaiter(r, t)
	defer waiters.Put(w)
	w.Data.since = clock.Start()
	for q := l.lockQueues(); ; q.competing-- {
		if o := l.sleep(q, w, try, done); o != retry {
			return o == succeeded
		}
		won := l.spin(try, spin.Patient)
		if q.mu.Lock(); won {
			q.competing--
			l.settle(q, new(queue))
			return true
		}
	}
}

// wait sleeps once in the queue of a role other than reader or writer.
func (l *Lock) wait(r role, try func() bool, done <-chan struct{}, t *timer) outcome {
	w := newWaiter(r, t)
	defer waiters.Put(w)
	return l.sleep(l.lockQueues(), w, try, done)
}

func newWaiter(r role, t *timer) *waiter {
	spin.RefreshParallel()
	t.waited()
	w := waiters.Get()
	w.Data = waitState{role: r, outcome: cancelled}
	return w
}

// sleep is steps 1 to 4. It is called with q.mu held, and releases it.
func (l *Lock) sleep(q *queues, w *waiter, try func() bool, done <-chan struct{}) outcome {
	r := w.Data.role
	if w.Data.outcome == retry {
		q.of(r).PushFront(w) // it was woken before, and keeps its place
	} else {
		q.of(r).PushBack(w)
	}
	w.Data.status = waiting
	q.handingOver.Store(false)
	l.setFlags(q)
	q.mu.Unlock()

	result := succeeded
	if !try() {
		if w.Sleep(done, 0) == park.Woken {
			w.Data.status = notWaiting
			return w.Data.outcome
		}
		result = cancelled
	}

	q.mu.Lock()
	signalled := w.Data.status == wakeUpPending
	if !signalled {
		q.of(r).Remove(w)
	} else if r <= asWriter && w.Data.outcome == retry {
		q.competing--
	}
	w.Data.status = notWaiting
	l.settle(q, new(queue))
	if !signalled {
		return result
	}
	w.Sleep(nil, 0)
	// Give back what was handed over and is not wanted. A writer whose own try
	// succeeded was handed nothing, since nobody else could release.
	if w.Data.outcome == succeeded && r == asReader {
		l.dropShare()
	} else if w.Data.outcome == succeeded && r == asWriter {
		l.release(claimed, 0)
	}
	return result
}
