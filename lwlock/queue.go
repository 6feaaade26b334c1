package lwlock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// The protocol of a Lock.
//
// The state word alone gives exclusion:
//
//	exclusive  claimed  readers  Meaning
//	0          0        0        free
//	0          0        n        n readers hold it
//	0          1        n        one writer is next, and waits for n readers to leave
//	1          0        0        one writer holds it
//
// In the last two the count may also include readers that are about to back out.
// "The writer" is the one goroutine that owns either bit.
//
// Sleepers stand in queues, which the lock has only while it needs them:
//
//	Queue        Flag          Who is woken                   By
//	line         wakeLine      the first writer, or the       the writer's release, or a woken
//	                           first readers, one a CPU       reader as it runs
//	claimant     wakeClaimant  the only one                   the last reader to leave
//	varWaiters   wakeWatchers  all                            UpdateVar, or the writer's release
//	freeWaiters  wakeWatchers  all                            the writer's release
//
// One that is woken from the line competes: it tries once, and if it fails it sleeps at the
// front again. But once its turn has come, the next release takes the lock on its behalf, as
// a share or as the claim. Readers are not all woken at once: thousands would only wait for
// a CPU instead, where nothing bounds the wait, and then go back to sleep one by one.
//
// The invariants:
//
//  1. The queues, and the three flags, change only under the queues' mutex. When that is
//     free, the flags are what setFlags makes them.
//  2. A waiter joins, sets its flag, and tries again, all under the mutex. A release before
//     the flag is seen by that try, and one after it finds the flag. So no wake-up is lost.
//  3. While the line has sleepers, there is a writer whose release will find wakeLine, or one
//     that was woken competes. That one ends in step 2 or in unlockQueues, which both keep this true.
//  4. While any competes, wakeLine is clear, so that the others keep to the fast paths. But the
//     countdown is nonzero, so that releases keep its time. So nobody starves.
//  5. A sleeper that a waker has taken out does not return until the waker has finished with it.
type queues struct {
	hints park.Hints

	_ raw.Pad // spinners read the hints

	sync.Mutex  // guards the rest, but for stats
	line        line
	claimant    queue
	varWaiters  queue
	freeWaiters queue
	alarm       park.Alarm[waitState] // for stuck reports

	stats counters
}

type (
	waiter = park.Waiter[waitState]
	queue  = park.Queue[waitState]
)

type waitState struct {
	status  atomic.Uint32
	verdict uint32      // the status that its waker is about to give it
	writer  bool        // in the line
	since   clock.Watch // it joined its queue

	watchdog stuck.Watchdog
	queuedAt time.Time // it first joined any, if the lock is counting
}

// A waiter's status.
const (
	asleep    = iota // in its queue
	chosen           // taken out by a waker, which has not finished with it
	competing        // woken to look again
	released         // a watcher, woken because the hold is over
	cancelled        // only as the result of a wait
)

var (
	waiters park.Pool[waitState]
	lender  park.Lender[queues, *queues]
)

// Init prepares new queues.
func (q *queues) Init() { q.alarm.Init(&q.Mutex, &q.line.sleepers, &q.claimant) }

func (l *Lock) lockQueues() *queues { return lender.Lock(&l.queues) }

// setFlags makes the state word agree with the queues.
func (l *Lock) setFlags(q *queues) {
	var flags uint32
	if q.line.sleepers.Len() > 0 && !q.line.anyCompetes() || q.hints.Stalled.Load() {
		flags |= wakeLine
	}
	if q.varWaiters.Len()+q.freeWaiters.Len() > 0 {
		flags |= wakeWatchers
	}
	if q.claimant.Len() > 0 {
		flags |= wakeClaimant
	}
	if old := atomic.LoadUint32(&l.state) & (wakeLine | wakeWatchers | wakeClaimant); old != flags {
		atomic.AddUint32(&l.state, flags-old)
	}
}

// unlockQueues ends every change to the queues but a joining. It wakes the line if no writer
// is there to do it, gives the queues back if they are idle, and lets the chosen go.
func (l *Lock) unlockQueues(q *queues, woken *queue) {
	nobodySleeps := q.line.sleepers.Len()+q.claimant.Len()+q.varWaiters.Len()+q.freeWaiters.Len() == 0
	if nobodySleeps {
		q.hints.Stalled.Store(false)
		q.alarm.Stop()
	}
	l.setFlags(q)
	if atomic.LoadUint32(&l.state)&blocked == 0 && q.wakeNext(woken, spin.CPUs()) {
		atomic.CompareAndSwapUint32(&l.countdown, 0, 1)
		l.setFlags(q)
	}
	idle := nobodySleeps && !q.line.anyCompetes() && q.hints.Arriving.Load() == 0
	if idle && atomic.LoadUint32(&l.state)&counting == 0 {
		q.line = line{}
		atomic.StoreUint32(&l.countdown, 0)
		lender.TakeBack(&l.queues, q)
		spin.RefreshParallel()
	} else {
		q.Unlock()
	}
	wake(woken)
}

// wakeNext is the line's, and remembers the waker.
func (q *queues) wakeNext(woken *queue, readers int) bool {
	chose := q.line.wakeNext(woken, readers)
	if chose {
		q.hints.SetWaker()
	}
	return chose
}
