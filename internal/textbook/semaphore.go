package textbook

import (
	"sync"

	"github.com/spinwright/spinwright/internal/wait/park"
)

// Semaphore sleeps at once, and hands the lock to its waiters in order.
type Semaphore struct {
	mu      sync.Mutex
	held    bool
	waiters park.Queue[struct{}]
}

var semaphoreWaiters park.Pool[struct{}]

// Lock acquires s.
func (s *Semaphore) Lock() {
	s.mu.Lock()
	if !s.held {
		s.held = true
		s.mu.Unlock()
		return
	}
	w := semaphoreWaiters.Get()
	s.waiters.PushBack(w)
	s.mu.Unlock()
	w.Block(nil) // its one wake-up comes with the lock
	semaphoreWaiters.Put(w)
}

// Unlock releases s.
func (s *Semaphore) Unlock() {
	s.mu.Lock()
	if !s.held {
		s.mu.Unlock()
		panic(Unlocked)
	}
	next := s.waiters.Front()
	if next == nil {
		s.held = false
		s.mu.Unlock()
		return
	}
	s.waiters.Remove(next)
	s.mu.Unlock()
	next.Wake()
}
