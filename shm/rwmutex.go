package shm

import (
	"context"
	"math/bits"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// sharedRW counts readers for each slot, so that a dead one's share is known. A
// reader raises its count and then looks at writer; a writer takes writer and then
// looks at the counts. So at least one sees the other, and the reader gives way.
type sharedRW struct {
	writer   atomic.Uint32 // a lock word
	draining atomic.Uint32 // the writer sleeps until a reader leaves
	// entered is not 0 once the writer is past the readers, and may have changed the data. It is
	// enteredBy and the slot, so that Unlock need not wait to read the lock word back.
	entered uint32
	// visited has bit n set if a slot with (slot-1)%32 == n may have a share, which
	// spares writers the other slots. A writer clears only bits that it has searched.
	visited uint32
	_       [align - turnsAt]byte // the turns are here
	readers [MaxAttached]atomic.Int32
}

const enteredBy = 1 << 16

// count puts neighbouring slots on different cache lines.
func (s *sharedRW) count(slot uint32) *atomic.Int32 {
	const perLine = 64 / uint32(unsafe.Sizeof(atomic.Int32{}))
	const lines = MaxAttached / perLine
	line, place := (slot-1)%lines, (slot-1)/lines%perLine
	return &s.readers[line*perLine+place]
}

func (s *sharedRW) release(l sharedLock, slot uint32) {
	if slot <= MaxAttached && s.count(slot).Swap(0) != 0 {
		wakeFlagged(&s.draining)
	}
	// Dirty before entered is cleared, in case this process dies too.
	if s.writer.Load()&ownerMask == slot && atomic.LoadUint32(&s.entered) != 0 {
		s.writer.Or(dirtyBit)
		atomic.StoreUint32(&s.entered, 0)
	}
	l.forceRelease(slot, 0)
}

// RWMutex is a shared/exclusive lock between processes. Get one from
// [Region.RWMutex]; it takes 4,224 bytes. Errors, dirty and the order of service are as for [Mutex].
//
// A reader that dies gives its share back, and leaves the lock clean. A writer that
// waits for readers keeps new ones out, so a read lock must not be taken twice over.
type RWMutex struct {
	w          lockWord
	shared     *sharedRW
	mine       *atomic.Int32
	bit        uint32 // ours in visited
	highest    *atomic.Uint32
	readerGate park.Gate

	afterWriter, afterReader edge
}

// RWMutex returns the lock with this name, and creates it if need be.
func (r *Region) RWMutex(name string) (m *RWMutex, err error) {
	err = r.with(name, kindRWMutex, 0, func(o object) error {
		if r.rws[name] == nil {
			s := view[sharedRW](r.mem, o.offset)
			r.rws[name] = &RWMutex{
				w:           r.lockWord(o, futex.All),
				shared:      s,
				mine:        s.count(r.slot),
				bit:         1 << ((r.slot - 1) % 32),
				highest:     &view[slotTable](r.mem, align).highest,
				readerGate:  park.NewGate(),
				afterWriter: r.edge(o.offset),
				afterReader: r.edge(o.offset + 1),
			}
		}
		m = r.rws[name]
		return nil
	})
	return m, err
}

// reader returns a slot that holds a share, or 0. The caller has the writer's word.
func (m *RWMutex) reader() uint32 {
	searched := atomic.LoadUint32(&m.shared.visited)
	if searched == 0 {
		return 0
	}
	for visited := searched; visited != 0; visited &= visited - 1 {
		for slot := 1 + uint32(bits.TrailingZeros32(visited)); slot <= min(m.highest.Load(), MaxAttached); slot += 32 {
			if m.shared.count(slot).Load() != 0 {
				return slot
			}
		}
	}
	atomic.AndUint32(&m.shared.visited, ^searched)
	return 0
}

// noLiveReader reaps dead readers until it finds none, or one that lives.
func (m *RWMutex) noLiveReader() bool {
	for {
		slot := m.reader()
		if slot == 0 {
			return true
		}
		if !m.w.region.reap(m.w.object, slot) {
			return false
		}
	}
}

// reapHolders is for a writer that gives up. It need not have the writer's word.
func (m *RWMutex) reapHolders() {
	m.w.unblock()
	for slot := uint32(1); slot <= min(m.highest.Load(), MaxAttached); slot++ {
		if m.shared.count(slot).Load() != 0 {
			m.w.region.reap(m.w.object, slot)
		}
	}
}

// markEntered says that from here on a writer's death makes the lock dirty.
func (m *RWMutex) markEntered() {
	raw.Put32(&m.shared.entered, enteredBy|m.w.slot)
	raw.WriteFence() // before the caller's writes; its partner is the kernel's, at a death
}

// enter ends a writer's acquisition.
func (m *RWMutex) enter() (dirty bool, err error) {
	m.markEntered()
	m.afterWriter.acquire()
	m.afterReader.acquire()
	return m.w.result()
}

// Lock acquires m exclusively.
func (m *RWMutex) Lock() (dirty bool, err error) {
	if !m.w.tryFast() {
		return m.LockContext(context.Background())
	}
	if atomic.LoadUint32(&m.shared.visited) != 0 && m.reader() != 0 {
		return m.drain(context.Background())
	}
	m.markEntered() // this is enter, for a word that was 0 and so is not dirty
	m.afterWriter.acquire()
	m.afterReader.acquire()
	if m.w.region.closed.Load() {
		return false, ErrClosed
	}
	return false, nil
}

// LockContext acquires m exclusively, or returns ctx's error, within about 10 ms.
func (m *RWMutex) LockContext(ctx context.Context) (dirty bool, err error) {
	if err = m.w.lock(ctx); err == nil {
		dirty, err = m.drain(ctx)
	}
	if err != nil {
		m.reapHolders()
	}
	return dirty, err
}

// drain waits for the readers to leave, and enters. The caller has the writer's word.
func (m *RWMutex) drain(ctx context.Context) (dirty bool, err error) {
	drained := func() bool { return m.reader() == 0 }
	// This writer holds everyone up, so it does not stand off.
	if !drained() && !m.w.poll(spin.AwaitedProcess, drained) {
		if err := m.sleepUntilDrained(ctx); err != nil {
			_ = m.w.unlock() // it fails only if the region is closed
			return false, err
		}
	}
	return m.enter()
}

func (m *RWMutex) sleepUntilDrained(ctx context.Context) error {
	sinceCheck := clock.Start()
	for {
		// The flag goes first. Its partner is a reader's, which leaves and then looks at the flag.
		m.shared.draining.Store(1)
		if m.reader() == 0 {
			break
		}
		if sinceCheck.Elapsed() >= checkInterval {
			sinceCheck = clock.Start()
			if m.noLiveReader() {
				break
			}
		}
		if err := m.w.region.check(ctx); err != nil {
			return err
		}
		futex.Wait(&m.shared.draining, 1, checkInterval)
	}
	m.shared.draining.Store(0)
	return nil
}

// TryLock acquires m exclusively if no live process holds it.
func (m *RWMutex) TryLock() (ok, dirty bool, err error) {
	ok, _, err = m.w.tryLock()
	if !ok {
		return false, false, err
	}
	if !m.noLiveReader() {
		return false, false, m.w.unlock()
	}
	dirty, err = m.enter()
	return err == nil, dirty, err
}

// MarkClean says that the data is whole again. It does nothing unless m is held exclusively.
func (m *RWMutex) MarkClean() {
	if atomic.LoadUint32(&m.shared.entered) != 0 {
		m.w.markClean()
	}
}

// Unlock releases the exclusive hold. It returns an error if this Region does not have it.
func (m *RWMutex) Unlock() error {
	if atomic.LoadUint32(&m.shared.entered) != enteredBy|m.w.slot {
		return m.notHeld()
	}
	m.afterWriter.release()
	raw.Put32(&m.shared.entered, 0)
	if m.w.unlockFast() {
		return nil
	}
	return m.w.unlock()
}

func (m *RWMutex) notHeld() error {
	if m.w.region.closed.Load() {
		return ErrClosed
	}
	return errUnlocked
}

func (m *RWMutex) tryShare() bool {
	if m.shared.writer.Load()&ownerMask != 0 {
		return false // without disturbing a writer that is counting
	}
	m.mine.Add(1)
	return m.confirmShare()
}

// confirmShare is for a reader that has counted itself. If it fails it takes that back.
//
// Once we are counted and have seen no writer, none can clear our bit: it would
// find us. Once the bit is set and we have seen no writer again, none can enter.
func (m *RWMutex) confirmShare() bool {
	if m.shared.writer.Load()&ownerMask == 0 {
		if atomic.LoadUint32(&m.shared.visited)&m.bit == 0 {
			atomic.OrUint32(&m.shared.visited, m.bit)
		}
		if m.shared.writer.Load()&ownerMask == 0 {
			m.afterWriter.acquire()
			return true
		}
	}
	m.mine.Add(-1)
	wakeFlagged(&m.shared.draining)
	return false
}

// RLock acquires m shared.
func (m *RWMutex) RLock() (dirty bool, err error) {
	if s := m.shared; s.writer.Load()&ownerMask == 0 {
		m.mine.Add(1)
		// This is confirmShare and result, where our bit is set already and the lock is not dirty.
		if s.writer.Load() == 0 && atomic.LoadUint32(&s.visited)&m.bit != 0 && s.writer.Load() == 0 && !m.w.region.closed.Load() {
			m.afterWriter.acquire()
			return false, nil
		}
		if m.confirmShare() {
			return m.w.result()
		}
	}
	return m.RLockContext(context.Background())
}

// RLockContext acquires m shared, or returns ctx's error, within about 10 ms.
func (m *RWMutex) RLockContext(ctx context.Context) (dirty bool, err error) {
	if err := m.w.acquire(ctx, m.readerGate, readerIn(m.w.slot), m.tryShare, m.tryShare); err != nil {
		m.w.unblock()
		return false, err
	}
	return m.w.result()
}

// TryRLock acquires m shared if no live process holds it exclusively or is next to.
func (m *RWMutex) TryRLock() (ok, dirty bool, err error) {
	return m.w.tryOrReap(m.tryShare)
}

// RUnlock releases one shared hold. It returns an error if this Region has none.
func (m *RWMutex) RUnlock() error {
	m.afterReader.release()
	left := m.mine.Add(-1)
	if left < 0 || m.w.region.closed.Load() {
		m.mine.Add(1)
		return m.notHeld()
	}
	wakeFlagged(&m.shared.draining)
	runtime.KeepAlive(m)
	return nil
}
