//go:build race

package park

import "sync"

// A sync.RWMutex shows the race detector a read even where synchronisation is hidden, and
// that would race with its allocation. A sync.Mutex only spins for longer.
type semaphore struct{ mu sync.Mutex }

func (s *semaphore) init()    { s.mu.Lock() }
func (s *semaphore) release() { s.mu.Unlock() }
func (s *semaphore) acquire() { s.mu.Lock() }
