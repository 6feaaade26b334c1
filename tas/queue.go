package tas

import (
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wait/stuck"
)

// The protocol of a Lock.
//
// The state word alone gives exclusion. Sleepers stand in a queue, which the lock has
// only while it needs one. Only the first of them is ever woken, and it has a role:
//
//	Role       The sleeper                      An Unlock that serves the queue
//	asleep     waits to be woken                releases, and wakes it to compete
//	competing  is awake, and polls the word     releases
//	granted    holds the lock, and may not yet  cannot come
//	           have run
//
// But once the first sleeper's turn has come, that Unlock makes it granted from either
// role, and leaves the word held. A sleeper that has the lock takes itself out of the queue.
//
// The invariants:
//
//  1. While the first sleeper is asleep, alert is set, or whoever is about to set it is running.
//  2. Whoever sets alert without holding the lock tries the lock afterwards.
//  3. Whoever releases the lock reads the alert afterwards, or the countdown if it knew of no
//     queue. If that is set, it tries the lock, to serve the queue.
//  4. The first sleeper of a new queue sets the countdown, as it does the alert. From then on only
//     holders touch it, and only a holder serves the queue or gives it back.
//
// No wake-up is lost. Of a sleeper's "set, then try" and a holder's "release, then read",
// at least one sees the other's first step. If either's try fails, there is a new
// holder, whose Unlock comes later and sees the alert. That needs a fence between the
// release and the read; backstop.go has the case without one.
type queue struct {
	alert atomic.Bool // the next Unlock must serve the queue
	hints park.Hints

	_ raw.Pad // every Unlock and every spinner reads those two

	sync.Mutex // guards the rest
	sleepers   park.Queue[sleeperState]
	turn       park.Turn
	alarm      park.Alarm[sleeperState] // for stuck reports
	announced  bool                     // the lock's countdown has been set
	backstop   backstop
}

type sleeperState struct {
	role     atomic.Uint32
	since    clock.Watch
	watchdog stuck.Watchdog
}

type sleeper = park.Waiter[sleeperState]

// The roles. Those behind the first are asleep.
const (
	asleep = iota
	competing
	granted
)

var (
	sleepers park.Pool[sleeperState]
	queues   park.Lender[queue, *queue]
)

// Init prepares a new queue.
func (q *queue) Init() { q.alarm.Init(&q.Mutex, &q.sleepers) }

// beginTurn follows a change of the first sleeper. q is locked.
func (q *queue) beginTurn() {
	if first := q.sleepers.Front(); first != nil {
		q.turn.Begin(first.Data.since, q.sleepers.Len(), park.MinTurn)
	}
	q.alert.Store(true)
}

// giveBack ends the life of an empty queue, and unlocks it. The caller holds l.
func (l *Lock) giveBack(q *queue) {
	atomic.StoreUint32(&l.countdown, 0)
	q.announced = false
	q.turn = park.Turn{}
	q.alarm.Stop()
	q.backstop.stop()
	queues.TakeBack(&l.queue, q)
	spin.RefreshParallel()
}
