// Package tas has spinlocks and a sequence lock.
//
// Use [Lock] where a sync.Mutex is hot and its critical section is short.
// sync.Mutex is the better choice where the lock is not a bottleneck, and where
// you rely on the mutex profile: waits for these locks show only in the block
// profile.
//
// [New] returns the textbook locks, for comparison. Under the nospin build tag
// every lock here sleeps at once.
package tas
