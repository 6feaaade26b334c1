package lwlock

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/knobs"
	"github.com/spinwright/spinwright/internal/race"
	"github.com/spinwright/spinwright/internal/raw"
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

// spin polls try with growing gaps, for about what sleeping and waking would cost.
// It stops early if others have given up and nothing has been released since:
// then the holder is probably not running.
func (l *Lock) spin(try func() bool, first, last time.Duration) bool {
	if try() {
		return true
	}
	if raw.NoSpin || !raw.Parallel() {
		return false
	}
	kind := knobs.Get().Delay
	for gap := first; gap <= last && !l.stalled(); gap *= 2 {
		if kind.SpinFor(gap); try() {
			return true
		}
	}
	return false
}

// Long gaps let the holder run many critical sections in a row from its own
// cache. But while a claim stands, or a watcher waits for progress, waiting
// gains nothing, so those polls start at once.
var (
	patientGap = raw.Knob("LG", 2048)
	eagerGap   = raw.Knob("LE", 32)
	lastGap    = raw.Knob("LL", 8192)
)

func (l *Lock) stalled() bool {
	return atomic.LoadUint32(&l.state)&(wakeQueue|wakeClaimant) != 0 && !l.queues.Load().handingOver.Load()
}

var noReaderSpin = raw.Knob("LN", 0)
var readerGap = raw.Knob("LR", 1024)

func (l *Lock) lockSlow(done <-chan struct{}) bool {
	t := l.startTimer()
	if !l.spin(l.tryClaim, patientGap, lastGap) && !l.queueUp(asWriter, done, &t) || !l.drain(done, &t) {
		t.stop(false)
		return false
	}
	t.stop(true)
	return true
}

// drain waits for the readers to leave a claimed lock. If cancelled, it gives the claim up.
func (l *Lock) drain(done <-chan struct{}, t *timer) bool {
	for !l.spin(l.tryEnter, eagerGap, lastGap/2) {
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
		ok = noReaderSpin == 0 && l.spin(l.tryShare, readerGap, max(readerGap, lastGap)) || l.queueUp(asReader, done, &t)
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
