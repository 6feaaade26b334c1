package shm

import (
	"runtime"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/futex"
)

// Turns bound how long a sleeper is overtaken.
//
//  1. One that has waited for longer than patience, and finds the lock held, writes itself into the word as the heir.
//     It may displace an heir that has not waited as long.
//  2. The release leaves the heir in the word, and wakes it. No other writer may then take the word. Readers may come in.
//  3. The heir takes itself out of the word as it comes in, or gives up.
//  4. An heir that is dead is taken out by whoever reaps it. One that is late, as when it is stopped, is taken out by anyone.
//
// The word alone gives exclusion. The times here decide only who goes first, so a clock that jumps does no harm.
type turns struct {
	heirSleeps atomic.Uint32 // it sleeps here, where a release can wake it alone
	heirSince  atomic.Uint32 // when it began to wait
	releasedAt atomic.Uint32 // when the lock was last left to an heir
	nextAt     atomic.Uint32 // before which there is no new heir
}

const turnsAt = 16 // in a lock

const (
	// As within a process, and for sync.Mutex.
	patience = time.Millisecond
	// The lock is idle while an heir wakes. Turns are so far apart that this takes one part in so many of its time,
	idleOneIn = 16
	// unless that would keep a sleeper waiting for longer than a lock within a process may.
	mostPatience = 8 * time.Millisecond
)

// An heir names a sleeper. A Region has at most one writer and one reader asleep on a word.
type heir uint32

func writerIn(slot uint32) heir { return heir(slot << 1) }
func readerIn(slot uint32) heir { return heir(slot<<1 | 1) }
func heirIn(word uint32) heir   { return heir(word & heirMask >> 16) }

func (h heir) slot() uint32   { return uint32(h >> 1) }
func (h heir) isReader() bool { return h&1 != 0 }

func (h heir) isKeptOutBy(word uint32) bool {
	next := heirIn(word)
	return word&ownerMask != 0 || !h.isReader() && next != 0 && next != h
}

// A stamp is the wall clock in microseconds, which all processes agree on. It wraps round in 71 minutes.
type stamp uint32

func stampNow() stamp { return stamp(clock.Now().UnixMicro()) }

func (s stamp) after(earlier stamp) time.Duration { return time.Duration(s-earlier) * time.Microsecond }

// A sleeper is one call that waits.
type sleeper struct {
	heir
	since   stamp
	claimed bool // it has been the heir
}

// claimTurn is step 1. It reports whether it tried, after which the word is not w.
func (l *lockWord) claimTurn(s *sleeper, w uint32) bool {
	now, present := stampNow(), heirIn(w)
	waited := now.after(s.since)
	switch {
	case waited < patience || w&ownerMask == 0 || present == s.heir:
		return false
	case present == 0 && stamp(l.turns.nextAt.Load()-1).after(now) < mostPatience:
		return false
	case present != 0 && waited <= now.after(stamp(l.turns.heirSince.Load())):
		return false
	}
	if l.word.CompareAndSwap(w, w&^heirMask|uint32(s.heir)<<16) {
		s.claimed = true
		l.turns.heirSince.Store(uint32(s.since))
	}
	return true
}

// awaitCall is the heir's sleep. It reports false if the word is no longer w.
func (l *lockWord) awaitCall(w uint32) bool {
	// The flag goes first. Its partner is the release, which changes the word and then looks at the flag.
	l.turns.heirSleeps.Store(1)
	if l.word.Load() != w {
		return false
	}
	futex.Wait(&l.turns.heirSleeps, 1, checkInterval)
	return true
}

// endTurn is step 3, for what taking the word has not done.
func (l *lockWord) endTurn(s *sleeper) {
	if !s.claimed {
		return
	}
	now := stampNow()
	idle := now.after(stamp(l.turns.releasedAt.Load()))
	l.turns.nextAt.Store(uint32(now) + uint32(min(max(idleOneIn*idle, patience), mostPatience).Microseconds()))
	l.disinherit(s.heir)
	runtime.KeepAlive(l)
}

// isLate is for a word that is free and has an heir.
func (l *lockWord) isLate() bool {
	return stampNow().after(stamp(l.turns.releasedAt.Load())) >= checkInterval
}

// disinherit takes h out of the word, and reports whether it was there. Others may sleep only because it was.
func (l sharedLock) disinherit(h heir) bool {
	for w := l.word.Load(); heirIn(w) == h; w = l.word.Load() {
		if l.word.CompareAndSwap(w, w&^heirMask) {
			l.wakeAll()
			return true
		}
	}
	return false
}
