package textbook

import "sync"

// Semaphore sleeps at once, and wakes waiters in order. Make it with capacity 1.
type Semaphore chan struct{}

func newSemaphore() sync.Locker { return make(Semaphore, 1) }

// Lock acquires s.
func (s Semaphore) Lock() { s <- struct{}{} }

// Unlock releases s.
func (s Semaphore) Unlock() {
	select {
	case <-s:
	default:
		panic(Unlocked)
	}
}
