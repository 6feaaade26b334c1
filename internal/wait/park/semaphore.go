//go:build !race

package park

import "sync"

// A semaphore is for one sleeper, and one release for each sleep. It keeps a read lock, and the
// sleeper asks for the write lock. Unlike a sync.Mutex, that does not spin first.
type semaphore struct{ mu sync.RWMutex }

func (s *semaphore) init()    { s.mu.RLock() }
func (s *semaphore) release() { s.mu.RUnlock() }

func (s *semaphore) acquire() {
	s.mu.Lock()
	s.mu.Unlock() //nolint:staticcheck // only the waiting was wanted
	s.mu.RLock()
}
