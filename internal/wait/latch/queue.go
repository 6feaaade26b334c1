package latch

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/wait/park"
)

// The protocol of sleeping. The order of service is that of sync.Mutex and sync.RWMutex.
//
// A goroutine that has polled in vain, or has been told not to poll, sleeps in the latch's queue:
//
//	Who          Is woken by               And then
//	readers      the writer's release      each picks up one of the shares that it granted
//	overtaken    that release              each has a share
//	writers      that release              the first competes with those that are running, or is handed the lock
//	claimant     the last reader to leave  looks again
//	varWaiters   that release, or Notify   all look again
//	freeWaiters  that release              all look again
//
// Phases are fair: a release takes a share for every reader that sleeps, so the next writer waits for as many.
// But a reader that is running may pick up the share of one that has no CPU yet. Without that, each
// write would wait for a switch to every reader, and put them all to sleep again. A reader that keeps finding
// its share gone sleeps among the overtaken, whose shares nobody else can take.
//
// Running writers may overtake the sleeping ones too, which is where the speed comes from. If woken writers
// keep losing, one begins a round of hand-offs: each release then passes the lock straight to the first
// sleeper, until all who were asleep at that time have had it. So nobody starves.
//
// The invariants:
//
//  1. The queue, and the flags queued and draining, change only under the queue's mutex.
//  2. A sleeper sets queued, by a compare-and-swap that also sees the writer, and joins the queue before
//     it unlocks the mutex. So that writer's release finds it, and no wake-up is lost.
//  3. While writers sleep, queued is set or one writer competes. That one sets queued again, whether it
//     wins or loses. Meanwhile, those that are running keep to the fast paths.
//  4. There are never more grants than woken readers that are yet to try for one. So each is picked up.
//  5. If queued is set the latch has a queue, and it has one only while somebody waits, or to count. One that
//     a waker has taken out does not return before the waker has finished with the latch. So a release writes
//     to the latch after letting go of it only while somebody is still using it, and its last user may zero it.
type queue struct {
	mu sync.Mutex // guards the rest, but for stats

	readers, overtaken, writers, claimant, varWaiters, freeWaiters waiters

	competing bool      // a writer has been woken, and has neither won nor gone back to sleep
	losses    int       // in a row, of writers that competed
	handOffs  int       // that are left of this round
	roundOver time.Time // the last
	charged   time.Time // see chargeHolder
	alarm     alarm

	stats counters
}

type (
	waiter  = park.Waiter[waitState]
	waiters = park.Queue[waitState]
)

type waitState struct {
	status atomic.Uint32

	inQueue  bool
	verdict  uint32    // the status that its waker is about to give it
	since    time.Time // its call first slept, if anything needs to know
	deadline time.Time // at which the alarm is to wake it, or zero
}

// A waiter's status.
const (
	asleep    = iota // or its waker has not finished with it
	retry            // it is to look again
	granted          // it has the lock or the claim; or for a watcher, the hold is over
	cancelled        // only as the result of a sleep
)

var (
	waiterPool park.Pool[waitState]

	// A latch borrows a queue for as long as it has sleepers. Nothing else points to that, since
	// the goroutineleak profile would miss a sleeper that a global table could reach.
	queuePool sync.Pool
)

// lockQueue returns l's queue, locked. It borrows one if there is none.
//
//go:norace
func (l *Latch) lockQueue() *queue {
	for {
		if q := l.lockQueueIfAny(); q != nil {
			return q
		}
		q, ok := queuePool.Get().(*queue)
		if !ok {
			q = new(queue)
		}
		q.mu.Lock()
		if l.queue.CompareAndSwap(nil, q) {
			return q
		}
		q.mu.Unlock()
		queuePool.Put(q)
	}
}

// lockQueueIfAny writes nothing to l. A pointer that was read from l may be stale, and
// the queue lent to another latch since. Only under its mutex is it sure to stay.
//
//go:norace
func (l *Latch) lockQueueIfAny() *queue {
	for q := l.queue.Load(); q != nil; q = l.queue.Load() {
		q.mu.Lock()
		if l.queue.Load() == q {
			return q
		}
		q.mu.Unlock()
	}
	return nil
}

// unlockQueue follows a change that may have left the queue empty, and gives it back if it is idle.
//
//go:norace
func (l *Latch) unlockQueue(q *queue) {
	s := atomic.LoadUint32(&l.state)
	if q.writers.Len() == 0 {
		q.losses, q.handOffs = 0, 0
	}
	empty := q.readers.Len()+q.overtaken.Len()+q.writers.Len()+q.varWaiters.Len()+q.freeWaiters.Len() == 0
	if empty && s&queued != 0 {
		atomic.AndUint32(&l.state, ^uint32(queued)) // invariant 5
	}
	if !empty || q.competing || q.claimant.Len() > 0 {
		q.mu.Unlock()
		return
	}
	q.alarm.stop()
	if s&counting != 0 {
		q.mu.Unlock()
		return
	}
	l.queue.Store(nil)
	q.mu.Unlock()
	queuePool.Put(q)
}

// choose moves the first waiter of a list to woken. The queue is locked.
//
//go:norace
func choose(from, woken *waiters, verdict uint32) {
	w := from.Front()
	from.Remove(w)
	w.Data.inQueue, w.Data.verdict = false, verdict
	woken.PushBack(w)
}

// chooseAll returns how many it moved.
func chooseAll(from, woken *waiters, verdict uint32) (n uint32) {
	for ; from.Len() > 0; n++ {
		choose(from, woken, verdict)
	}
	return n
}

// wake lets the chosen go. The queue is not locked, so that they can take it at once.
//
//go:norace
func wake(woken *waiters) {
	for w := woken.Front(); w != nil; w = woken.Front() {
		woken.Remove(w)
		w.Data.status.Store(w.Data.verdict)
		w.Wake() // if it has left since, whoever has its waiter now looks, and sleeps again
	}
}
