package shm

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A lock word. Taking the lock and naming the owner are one step, so there is no
// instruction at which a process can die holding it unknown.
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
	wake   int // how many sleepers a release wakes
	// Only the goroutine that holds the gate sleeps in the kernel. The rest wait
	// here, where they take no thread.
	gate chan struct{}
}

func (r *Region) lockWord(word *atomic.Uint32, wake int) lockWord {
	return lockWord{word, r, wake, make(chan struct{}, 1)}
}

// Mutex is a mutual exclusion lock between processes. Get one from [Region.Mutex].
//
// An error from a locking method means that the lock is not held. dirty means that
// a holder died in it, and stays true for every later holder until one repairs the
// data and calls [Mutex.MarkClean]. A holder that is only stopped or slow keeps the
// lock. Waiters are not served in order.
type Mutex struct {
	w    lockWord
	edge edge
}

// Mutex returns the lock with this name, and creates it if need be.
func (r *Region) Mutex(name string) (m *Mutex, err error) {
	err = r.with(name, kindMutex, 0, func(o object) error {
		if r.mutexes[name] == nil {
			r.mutexes[name] = &Mutex{r.lockWord(view[atomic.Uint32](r.mem, o.offset), 1), r.edge(o.offset)}
		}
		m = r.mutexes[name]
		return nil
	})
	return m, err
}

// Lock acquires m.
func (m *Mutex) Lock() (dirty bool, err error) {
	if !m.w.takeClean() {
		return m.LockContext(context.Background())
	}
	m.edge.acquire()
	return false, nil
}

// LockContext acquires m, or returns ctx's error, within about 10 ms.
func (m *Mutex) LockContext(ctx context.Context) (dirty bool, err error) {
	if dirty, err = m.w.lock(ctx); err == nil {
		m.edge.acquire()
	}
	return dirty, err
}

// TryLock acquires m if it is free or its holder is dead.
func (m *Mutex) TryLock() (ok, dirty bool, err error) {
	if ok, dirty, err = m.w.tryLock(); ok {
		m.edge.acquire()
	}
	return ok, dirty, err
}

// MarkClean says that the data is whole again. It does nothing unless m is held.
func (m *Mutex) MarkClean() { m.w.markClean() }

// Unlock releases m. It returns an error if this Region does not hold it.
func (m *Mutex) Unlock() error {
	m.edge.release()
	return m.w.unlock()
}

// takeClean is the fast path. Close is looked for afterwards, because by then the word may be private memory.
func (l *lockWord) takeClean() bool {
	return l.word.CompareAndSwap(0, l.region.slot) && !l.region.closed.Load()
}

// try takes the word if it is free, and sets extra bits in it.
func (l *lockWord) try(extra uint32) bool {
	for {
		w := l.word.Load()
		if w&ownerMask != 0 {
			return false
		}
		if l.word.CompareAndSwap(w, w|l.region.slot|extra) {
			return true
		}
	}
}

// outcome is what a locking method returns once it has the lock.
func (l *lockWord) outcome() (dirty bool, err error) {
	if dirty = l.word.Load()&dirtyBit != 0; l.region.closed.Load() {
		return false, ErrClosed
	}
	return dirty, nil
}

func (l *lockWord) reapOwner() bool { return l.region.reap(l.word.Load() & ownerMask) }

func (l *lockWord) tryLock() (ok, dirty bool, err error) {
	ok = l.try(0) || l.reapOwner() && l.try(0)
	dirty, err = l.outcome()
	return ok && err == nil, ok && dirty, err
}

func (l *lockWord) lock(ctx context.Context) (dirty bool, err error) {
	if err := l.region.check(ctx); err != nil {
		return false, err
	}
	// The release that woke us cleared sleeperBit, and others may still be asleep.
	if !l.try(0) && !poll(spin.Mutex, func() bool { return l.try(0) }) {
		if err := l.sleep(ctx, l.gate, func() bool { return l.try(sleeperBit) }); err != nil {
			return false, err
		}
	}
	return l.outcome()
}

// sleep calls try each time that the word may have been released, until it succeeds.
func (l *lockWord) sleep(ctx context.Context, gate chan struct{}, try func() bool) error {
	select {
	case gate <- struct{}{}:
		defer func() { <-gate }()
	case <-ctx.Done():
		return ctx.Err()
	case <-l.region.done:
		return ErrClosed
	}
	for since := clock.Start(); !try(); {
		if err := l.region.check(ctx); err != nil {
			futex.Wake(l.word, 1) // we may have been given another's wake-up
			return err
		}
		if w := l.word.Load(); w&ownerMask != 0 && l.word.CompareAndSwap(w, w|sleeperBit) {
			futex.Wait(l.word, w|sleeperBit, patrol)
			if since.Elapsed() >= patrol {
				since = clock.Start()
				l.reapOwner()
			}
			if try() || poll(spin.Mutex, try) {
				break
			}
		}
	}
	return nil
}

func (l *lockWord) unlock() error {
	if l.word.CompareAndSwap(l.region.slot, 0) && !l.region.closed.Load() {
		return nil
	}
	return l.unlockSlow()
}

func (l *lockWord) unlockSlow() error {
	for {
		switch w := l.word.Load(); {
		case l.region.closed.Load():
			return ErrClosed
		case w&ownerMask != l.region.slot:
			return errUnlocked
		case l.word.CompareAndSwap(w, w&dirtyBit):
			if w&sleeperBit != 0 {
				futex.Wake(l.word, l.wake)
			}
			return nil
		}
	}
}

func (l *lockWord) markClean() {
	if l.word.Load()&ownerMask == l.region.slot {
		l.word.And(^uint32(dirtyBit))
	}
}

// orphan frees a word if the slot holds it, and sets the given bits.
func orphan(word *atomic.Uint32, slot, dirty uint32) {
	for w := word.Load(); w&ownerMask == slot; w = word.Load() {
		if word.CompareAndSwap(w, w&dirtyBit|dirty) {
			futex.Wake(word, futex.All)
		}
	}
}

func (r *Region) check(ctx context.Context) error {
	if r.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// poll calls try on a schedule until it succeeds, unless spinning cannot help.
func poll(s spin.Schedule, try func() bool) bool { return spinningHelps() && s.Poll(try) }

func spinningHelps() bool { return !spin.Off && spin.ParallelProcesses() }
