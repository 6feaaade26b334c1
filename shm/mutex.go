package shm

import "context"

// Mutex is a mutual exclusion lock between processes. Get one from [Region.Mutex].
//
// An error from a locking method means that the lock is not held. dirty means that
// a holder died in it, and stays true for every later holder until one repairs the
// data and calls [Mutex.MarkClean]. A holder that is only stopped or slow keeps the
// lock. Waiters are not served in order, but none starves: one that has been
// overtaken for a millisecond or a few is given the lock, the longest waiting first.
type Mutex struct {
	w    lockWord
	edge edge
}

// Mutex returns the lock with this name, and creates it if need be.
func (r *Region) Mutex(name string) (m *Mutex, err error) {
	err = r.with(name, kindMutex, 0, func(o object) error {
		if r.mutexes[name] == nil {
			r.mutexes[name] = &Mutex{r.lockWord(o, 1), r.edge(o.offset)}
		}
		m = r.mutexes[name]
		return nil
	})
	return m, err
}

// Lock acquires m.
func (m *Mutex) Lock() (dirty bool, err error) {
	if !m.w.tryFast() {
		return m.LockContext(context.Background())
	}
	m.edge.acquire()
	return false, nil
}

// LockContext acquires m, or returns ctx's error, within about 10 ms.
func (m *Mutex) LockContext(ctx context.Context) (dirty bool, err error) {
	if err := m.w.lock(ctx); err != nil {
		m.w.unblock()
		return false, err
	}
	m.edge.acquire()
	return m.w.result()
}

// TryLock acquires m if it is free or its holder is dead, unless it is being given to a waiter.
func (m *Mutex) TryLock() (ok, dirty bool, err error) {
	ok, dirty, err = m.w.tryLock()
	if ok {
		m.edge.acquire()
	}
	return ok, dirty, err
}

// MarkClean says that the data is whole again. It does nothing unless m is held.
func (m *Mutex) MarkClean() { m.w.markClean() }

// Unlock releases m. It returns an error if this Region does not hold it.
func (m *Mutex) Unlock() error {
	m.edge.release()
	if m.w.unlockFast() {
		return nil
	}
	return m.w.unlock()
}
