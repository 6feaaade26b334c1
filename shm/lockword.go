package shm

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A lock word. Taking the lock and naming the owner are one step, so there is no
// instruction at which a process can die holding it unknown.
//
//  1. A waiter spins, and then sets sleeperBit and sleeps in the kernel for as long
//     as the word is unchanged. So a release either comes first, and the waiter does
//     not sleep, or sees the bit, and wakes it.
//  2. A release clears the bit. A waiter that has slept sets it again as it takes the
//     lock, since others may still be asleep.
//  3. A waiter wakes after each checkInterval anyway, and reaps an owner that has died.
//     So does one that gives up sooner, or callers with short deadlines would never get in.
//  4. Those that are running may overtake a sleeper, until it makes itself the heir. turn.go says how.
const (
	ownerMask  = 1<<16 - 1         // a slot, or 0 if free
	heirMask   = (1<<12 - 1) << 16 // the waiter that is next, or 0
	dirtyBit   = 1 << 30
	sleeperBit = 1 << 31 // the release must wake someone
)

var errUnlocked = errors.New("shm: unlock of a lock that is unlocked, or held by another Region")

// A sharedLock is where a lock word and its turns are, in some mapping.
type sharedLock struct {
	word  *atomic.Uint32
	turns *turns
}

func lockAt(mem []byte, o object) sharedLock {
	return sharedLock{view[atomic.Uint32](mem, o.offset), view[turns](mem, o.offset+turnsAt)}
}

// A lockWord is one process's handle on a lock word.
type lockWord struct {
	sharedLock
	region *Region
	slot   uint32 // the region's, one load nearer
	wake   int    // how many sleepers a release wakes
	// Only the goroutine that holds the gate sleeps in the kernel. The rest wait
	// here, where they take no thread.
	gate   park.Gate
	policy *spin.Policy
	object object
	anchor *anchor
}

func (r *Region) lockWord(o object, wake int) lockWord {
	return lockWord{lockAt(r.mem, o), r, r.slot, wake, park.NewGate(), new(spin.Policy), o, r.anchor}
}

// tryFast is the fast path. Close is looked for afterwards, because by then the word may be private memory.
// The load fetches the line while the caller's earlier work finishes, which a locked instruction does not.
func (l *lockWord) tryFast() bool {
	return l.word.Load() == 0 && l.word.CompareAndSwap(0, l.slot) && !l.region.closed.Load()
}

// try takes the word if it is free, and has no heir but the given one, which may be 0. It sets extra bits in it.
func (l *lockWord) try(as heir, extra uint32) bool {
	for {
		w := l.word.Load()
		if as.isKeptOutBy(w) {
			return false
		}
		if l.word.CompareAndSwap(w, w&^heirMask|l.slot|extra) {
			return true
		}
	}
}

func (l *lockWord) tryAwake() bool { return l.try(0, 0) }

// result is what a locking method returns once it has the lock.
func (l *lockWord) result() (dirty bool, err error) {
	dirty = l.word.Load()&dirtyBit != 0
	if l.region.closed.Load() { // afterwards, as in tryFast
		return false, ErrClosed
	}
	return dirty, nil
}

// unblock ends a hold whose owner is dead, or a turn that its heir does not take. It reports whether it did.
func (l *lockWord) unblock() bool {
	w := l.word.Load()
	if owner := w & ownerMask; owner != 0 {
		return l.region.reap(l.object, owner)
	}
	next := heirIn(w)
	return next != 0 && (l.isLate() && l.disinherit(next) || l.region.reap(l.object, next.slot()))
}

func (l *lockWord) tryLock() (ok, dirty bool, err error) { return l.tryOrReap(l.tryAwake) }

// tryOrReap calls try, and again if the word's owner turns out to be dead.
func (l *lockWord) tryOrReap(try func() bool) (ok, dirty bool, err error) {
	ok = try()
	if !ok && l.unblock() {
		ok = try()
	}
	dirty, err = l.result()
	if !ok || err != nil {
		return false, false, err
	}
	return true, dirty, nil
}

// acquire waits until try succeeds. tryAsleep stands for try once the caller may have slept.
func (l *lockWord) acquire(ctx context.Context, gate park.Gate, as heir, try, tryAsleep func() bool) error {
	if err := l.region.check(ctx); err != nil {
		return err
	}
	if try() || l.poll(spin.Process, try) {
		return nil
	}
	return l.sleep(ctx, gate, as, tryAsleep)
}

// poll calls try for as long as the policy says.
func (l *lockWord) poll(role spin.Role, try func() bool) bool {
	return l.policy.Poll(role, (*uint32)(unsafe.Pointer(l.word)), 0, try)
}

func (l *lockWord) lock(ctx context.Context) error {
	as := writerIn(l.slot)
	return l.acquire(ctx, l.gate, as, l.tryAwake, func() bool { return l.try(as, sleeperBit) })
}

// sleep calls try each time that the word may have been released, until it succeeds.
func (l *lockWord) sleep(ctx context.Context, gate park.Gate, as heir, try func() bool) error {
	s := sleeper{heir: as, since: stampNow()}
	if !gate.Enter(ctx.Done(), l.region.done) {
		return l.region.check(ctx)
	}
	defer gate.Leave()
	defer l.endTurn(&s)
	sinceCheck := clock.Start()
	for !try() {
		if err := l.region.check(ctx); err != nil {
			futex.Wake(l.word, 1) // we may have been given another's wake-up
			return err
		}
		if !l.sleepOnce(&s) {
			continue
		}
		if sinceCheck.Elapsed() >= checkInterval {
			sinceCheck = clock.Start()
			l.unblock()
		}
		if try() || l.poll(spin.Process, try) {
			return nil
		}
	}
	return nil
}

// sleepOnce reports false, and does not sleep, if the word has changed.
func (l *lockWord) sleepOnce(s *sleeper) bool {
	w := l.word.Load()
	switch {
	case !s.isKeptOutBy(w) || l.claimTurn(s, w):
		return false
	case heirIn(w) == s.heir:
		return l.awaitCall(w)
	case !l.word.CompareAndSwap(w, w|sleeperBit):
		return false
	}
	futex.Wait(l.word, w|sleeperBit, checkInterval)
	return true
}

// unlockFast is the fast path of unlock.
func (l *lockWord) unlockFast() bool {
	return l.word.CompareAndSwap(l.slot, 0) && !l.region.closed.Load()
}

func (l *lockWord) unlock() error {
	for {
		w := l.word.Load()
		if l.region.closed.Load() {
			return ErrClosed
		}
		if w&ownerMask != l.slot {
			return errUnlocked
		}
		if heirIn(w) != 0 {
			l.turns.releasedAt.Store(uint32(stampNow()))
		}
		if !l.word.CompareAndSwap(w, w&(dirtyBit|heirMask)) {
			continue // a waiter has set sleeperBit, or become the heir
		}
		if heirIn(w) != 0 {
			wakeFlagged(&l.turns.heirSleeps)
		}
		if w&sleeperBit != 0 {
			futex.Wake(l.word, l.wake)
		}
		runtime.KeepAlive(l)
		return nil
	}
}

func (l *lockWord) markClean() {
	if l.word.Load()&ownerMask == l.slot {
		l.word.And(^uint32(dirtyBit))
	}
	runtime.KeepAlive(l)
}

// forceRelease frees the word, and sets the given bits, if the slot holds it. It also ends the turn of an heir in that slot.
func (l sharedLock) forceRelease(slot, dirty uint32) {
	for w := l.word.Load(); w&ownerMask == slot; w = l.word.Load() {
		if l.word.CompareAndSwap(w, w&dirtyBit|dirty) {
			l.wakeAll()
		}
	}
	if next := heirIn(l.word.Load()); next.slot() == slot {
		l.disinherit(next)
	}
}

func (l sharedLock) wakeAll() {
	wakeFlagged(&l.turns.heirSleeps)
	futex.Wake(l.word, futex.All)
}
