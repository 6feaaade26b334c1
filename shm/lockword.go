package shm

import (
	"context"
	"errors"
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
const (
	ownerMask  = 1<<16 - 1 // a slot, or 0 if free
	dirtyBit   = 1 << 30
	sleeperBit = 1 << 31 // the release must wake someone
)

var errUnlocked = errors.New("shm: unlock of a lock that is unlocked, or held by another Region")

// A lockWord is one process's handle on a lock word.
type lockWord struct {
	word   *atomic.Uint32
	region *Region
	slot   uint32 // the region's, one load nearer
	wake   int    // how many sleepers a release wakes
	// Only the goroutine that holds the gate sleeps in the kernel. The rest wait
	// here, where they take no thread.
	gate   park.Gate
	policy *spin.Policy
}

func (r *Region) lockWord(word *atomic.Uint32, wake int) lockWord {
	return lockWord{word, r, r.slot, wake, park.NewGate(), new(spin.Policy)}
}

// tryFast is the fast path. Close is looked for afterwards, because by then the word may be private memory.
// The load fetches the line while the caller's earlier work finishes, which a locked instruction does not.
func (l *lockWord) tryFast() bool {
	return l.word.Load() == 0 && l.word.CompareAndSwap(0, l.slot) && !l.region.closed.Load()
}

// try takes the word if it is free, and sets extra bits in it.
func (l *lockWord) try(extra uint32) bool {
	for {
		w := l.word.Load()
		if w&ownerMask != 0 {
			return false
		}
		if l.word.CompareAndSwap(w, w|l.slot|extra) {
			return true
		}
	}
}

// result is what a locking method returns once it has the lock.
func (l *lockWord) result() (dirty bool, err error) {
	dirty = l.word.Load()&dirtyBit != 0
	if l.region.closed.Load() { // afterwards, as in tryFast
		return false, ErrClosed
	}
	return dirty, nil
}

func (l *lockWord) reapOwner() bool { return l.region.reap(l.word.Load() & ownerMask) }

func (l *lockWord) tryLock() (ok, dirty bool, err error) {
	return l.tryOrReap(func() bool { return l.try(0) })
}

// tryOrReap calls try, and again if the word's owner turns out to be dead.
func (l *lockWord) tryOrReap(try func() bool) (ok, dirty bool, err error) {
	ok = try()
	if !ok && l.reapOwner() {
		ok = try()
	}
	dirty, err = l.result()
	if !ok || err != nil {
		return false, false, err
	}
	return true, dirty, nil
}

// acquire waits until try succeeds. tryAsleep stands for try once the caller may have slept.
func (l *lockWord) acquire(ctx context.Context, gate park.Gate, try, tryAsleep func() bool) error {
	if err := l.region.check(ctx); err != nil {
		return err
	}
	if try() || l.poll(spin.Process, try) {
		return nil
	}
	return l.sleep(ctx, gate, tryAsleep)
}

// poll calls try for as long as the policy says.
func (l *lockWord) poll(role spin.Role, try func() bool) bool {
	return l.policy.Poll(role, (*uint32)(unsafe.Pointer(l.word)), 0, try)
}

func (l *lockWord) lock(ctx context.Context) error {
	return l.acquire(ctx, l.gate, func() bool { return l.try(0) }, func() bool { return l.try(sleeperBit) })
}

// sleep calls try each time that the word may have been released, until it succeeds.
func (l *lockWord) sleep(ctx context.Context, gate park.Gate, try func() bool) error {
	if !gate.Enter(ctx.Done(), l.region.done) {
		return l.region.check(ctx)
	}
	defer gate.Leave()
	sinceCheck := clock.Start()
	for !try() {
		if err := l.region.check(ctx); err != nil {
			futex.Wake(l.word, 1) // we may have been given another's wake-up
			return err
		}
		w := l.word.Load()
		if w&ownerMask == 0 || !l.word.CompareAndSwap(w, w|sleeperBit) {
			continue // it has changed
		}
		futex.Wait(l.word, w|sleeperBit, checkInterval)
		if sinceCheck.Elapsed() >= checkInterval {
			sinceCheck = clock.Start()
			l.reapOwner()
		}
		if try() || l.poll(spin.Process, try) {
			return nil
		}
	}
	return nil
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
		if !l.word.CompareAndSwap(w, w&dirtyBit) {
			continue // a waiter has set sleeperBit
		}
		if w&sleeperBit != 0 {
			futex.Wake(l.word, l.wake)
		}
		return nil
	}
}

func (l *lockWord) markClean() {
	if l.word.Load()&ownerMask == l.slot {
		l.word.And(^uint32(dirtyBit))
	}
}

// forceRelease frees a word if the slot holds it, and sets the given bits.
func forceRelease(word *atomic.Uint32, slot, dirty uint32) {
	for w := word.Load(); w&ownerMask == slot; w = word.Load() {
		if word.CompareAndSwap(w, w&dirtyBit|dirty) {
			futex.Wake(word, futex.All)
		}
	}
}
