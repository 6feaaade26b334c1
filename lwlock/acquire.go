package lwlock

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// tryShare adds a reader unless a writer holds or has claimed the lock.
func (l *Lock) tryShare() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&blocked != 0 {
			return false
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s+1) {
			return true
		}
	}
}

// tryClaim takes the lock, or claims it if there are readers, unless another writer has.
func (l *Lock) tryClaim() bool {
	for {
		s, bit := atomic.LoadUint32(&l.state), uint32(exclusive)
		if s&blocked != 0 {
			return false
		}
		if s&readers != 0 {
			bit = claimed
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s|bit) {
			return true
		}
	}
}

// tryEnter turns the caller's claim into the exclusive hold, if the readers have left.
func (l *Lock) tryEnter() bool {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&claimed == 0 || s&readers != 0 {
			return s&claimed == 0
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s^(claimed|exclusive)) {
			return true
		}
	}
}

// spin calls try, and again after each gap, until it succeeds.
func (l *Lock) spin(try func() bool, gaps spin.Schedule) bool {
	for _, gap := range gaps {
		if try() {
			return true
		}
		if !l.worthSpinning() {
			return false
		}
		spin.Pause(gap)
	}
	return try()
}

// worthSpinning is false once others have given up and nothing has been released
// since. The holder is probably not running, and were thousands to spin in turn,
// it would be tens of milliseconds before it did.
func (l *Lock) worthSpinning() bool {
	stalled := atomic.LoadUint32(&l.state)&(wakeQueue|wakeClaimant) != 0 && !l.queues.Load().handingOver.Load()
	return !spin.Off && !stalled && spin.Parallel()
}

// standAside is for a reader that a writer has turned away. If others are taking
// and releasing the lock back to back, its cache line is the bottleneck, and one
// more CPU on it would halve their speed. Then the reader stays out for as long as
// a sleep would have kept it. Long holds, which gain from company, do not churn.
func (l *Lock) standAside() {
	if !l.worthSpinning() {
		return
	}
	spin.Pause(spin.Patient[0])
	changes := 0
	for i, last := 0, atomic.LoadUint32(&l.state); i < spin.ChurnLooks; i++ {
		spin.Pause(spin.ChurnGap)
		if s := atomic.LoadUint32(&l.state); s != last {
			changes, last = changes+1, s
		}
	}
	if changes >= spin.ChurnChanges {
		spin.Pause(spin.StandAside)
	}
}

func (l *Lock) lockSlow(done <-chan struct{}) bool {
	t := l.startTimer()
	if !l.spin(l.tryClaim, spin.Patient) && !l.queueUp(asWriter, done, &t) || !l.drain(done, &t) {
		t.stop(false)
		return false
	}
	t.stop(true)
	return true
}

// drain waits for the readers to leave a claimed lock. If cancelled, it gives the claim up.
func (l *Lock) drain(done <-chan struct{}, t *timer) bool {
	for !l.spin(l.tryEnter, spin.Eager) {
		switch l.wait(asClaimant, l.tryEnter, done, t) {
		case succeeded:
			return true
		case cancelled:
			l.release(claimed, 0)
			return false
		}
	}
	return true
}

// rlockSlow continues an RLock that has added itself and found a flag.
func (l *Lock) rlockSlow(done <-chan struct{}) bool {
	t := l.startTimer()
	// No writer can enter while we are counted. So if none holds or has claimed
	// the lock now, the share is ours.
	ok := atomic.LoadUint32(&l.state)&blocked == 0
	if !ok {
		l.dropShare()
		l.standAside()
		ok = l.spin(l.tryShare, spin.Patient) || l.queueUp(asReader, done, &t)
	}
	t.stop(ok)
	return ok
}

func (l *Lock) dropShare() { l.readerLeft(atomic.AddUint32(&l.state, ^uint32(0))) }

func (l *Lock) runlockSlow(s uint32) {
	race.Enable() // RUnlock disabled it
	l.readerLeft(s)
}

func (l *Lock) readerLeft(s uint32) {
	if s&underflow != 0 {
		atomic.AddUint32(&l.state, 1)
		panic("lwlock: RUnlock of unlocked lock")
	}
	if s&(readers|wakeClaimant) == wakeClaimant {
		l.wakeAll(asClaimant)
	}
}

// release gives up the writer's hold or claim, and keeps that many shares.
func (l *Lock) release(bit, shares uint32) {
	for {
		s := atomic.LoadUint32(&l.state)
		if s&bit == 0 {
			panic("lwlock: Unlock of unlocked lock")
		}
		if s&(wakeQueue|wakeWatchers) != 0 {
			l.releaseAndWake(bit, shares)
			return
		}
		if atomic.CompareAndSwapUint32(&l.state, s, s-bit+shares) {
			return
		}
	}
}
