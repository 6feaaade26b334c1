package lwlock

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// This is the releasing side of the protocol in queue.go.

func (l *Lock) dropShare() { l.readerLeft(atomic.AddUint32(&l.state, ^uint32(0))) }

func (l *Lock) runlockSlow(s uint32) {
	race.Enable() // RUnlock disabled it
	l.readerLeft(s)
}

// readerLeft follows the subtraction of a reader, which left the state s.
func (l *Lock) readerLeft(s uint32) {
	if s&underflow != 0 {
		atomic.AddUint32(&l.state, 1)
		panic("lwlock: RUnlock of unlocked lock")
	}
	if s&(readers|wakeClaimant) == wakeClaimant {
		l.wakeClaimant()
	}
}

func (l *Lock) wakeClaimant() {
	var woken queue
	q := l.lockQueues()
	if claimant := q.claimant.Front(); claimant != nil {
		// All who queued behind the claimant have been waiting for this reader too.
		q.line.sleepers.Front().Charge(claimant.Data.since.Age())
		q.hints.Stalled.Store(false)
		q.hints.SetWaker()
		q.hints.Arriving.Add(1)
		choose(&q.claimant, &woken, q.claimant.Len(), competing)
	}
	l.unlockQueues(q, &woken)
}

func (l *Lock) wakeVarWaiters() {
	var woken queue
	q := l.lockQueues()
	choose(&q.varWaiters, &woken, q.varWaiters.Len(), competing)
	l.unlockQueues(q, &woken)
}

// unlockSlow is Unlock for a state that has more in it than the writer.
//
//go:noinline
func (l *Lock) unlockSlow() { l.release(exclusive, 0) }

// release gives up the writer's bit, and keeps that many shares.
func (l *Lock) release(bit, shares uint32) {
	s := atomic.LoadUint32(&l.state)
	if s&bit == 0 {
		panic("lwlock: Unlock of unlocked lock")
	}
	n := atomic.LoadUint32(&l.countdown)
	if n > 1 {
		atomic.CompareAndSwapUint32(&l.countdown, n, n-1) // unless the queues have just been given back
	}
	timeToLook := n == 1
	for !timeToLook && s&(wakeLine|wakeWatchers) == 0 {
		if atomic.CompareAndSwapUint32(&l.state, s, s-bit+shares) {
			return
		}
		if s = atomic.LoadUint32(&l.state); s&bit == 0 {
			panic("lwlock: Unlock of unlocked lock")
		}
	}
	l.releaseAndWake(bit, shares)
}

// releaseAndWake releases under the queues' mutex, so the watchers that it wakes are
// those of this hold, and not of a later one.
func (l *Lock) releaseAndWake(bit, shares uint32) {
	var woken queue
	q := l.lockQueues()
	q.hints.Stalled.Store(false)

	readersStay := bit == claimed || shares > 0
	if readersStay {
		choose(&q.freeWaiters, &woken, q.freeWaiters.Len(), competing)
	} else {
		choose(&q.freeWaiters, &woken, q.freeWaiters.Len(), released)
	}
	choose(&q.varWaiters, &woken, q.varWaiters.Len(), released)

	change := shares - bit
	var countdown uint32
	if q.line.waiting() {
		look := q.line.turn.Look()
		countdown = 1 + look.Skips
		change += q.serveLine(&woken, look, readersStay)
	}
	atomic.StoreUint32(&l.countdown, countdown)
	atomic.AddUint32(&l.state, change)
	l.unlockQueues(q, &woken)
}

// serveLine wakes the next in line. It returns what the release must take on their behalf.
func (q *queues) serveLine(woken *queue, look park.Look, readersStay bool) (change uint32) {
	switch {
	case readersStay:
		// The leading readers join them. A writer that woke to compete would leave a gap for more.
		change = q.handOver(woken, readers)
		if !q.line.claimGranted && q.line.nextIs(true) {
			change += q.handOver(woken, 0)
		}
	case look.Turns > 0:
		change = q.handOver(woken, look.Turns*spin.CPUs()) // the groups whose turns those were
	default:
		q.wakeNext(woken, spin.CPUs())
	}
	q.line.sleepers.Front().Charge(look.Since)
	return change
}

func (q *queues) handOver(woken *queue, mostReaders int) (change uint32) {
	q.wakeNext(woken, mostReaders)
	change, arrivals := q.line.grant()
	q.hints.Arriving.Add(int32(arrivals))
	return change
}

// choose moves the first n waiters of a queue to woken. The queues are locked.
func choose(from, woken *queue, n int, verdict uint32) {
	for range n {
		w := from.Front()
		from.Remove(w)
		w.Data.status.Store(chosen)
		w.Data.verdict = verdict
		woken.PushBack(w)
	}
}

// wake lets the chosen go. The queues are not locked, so that they can take them at once.
func wake(woken *queue) {
	for w := woken.Front(); w != nil; w = woken.Front() {
		woken.Remove(w)
		w.Data.status.Store(w.Data.verdict)
		w.Wake()
	}
}
