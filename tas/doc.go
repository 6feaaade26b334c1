// Package tas has a mutex that spins well, and what is built on one: a condition variable that can be
// cancelled, a value with a copy for each CPU, and a sequence lock.
//
// Use [Mutex] where a sync.Mutex is hot and its critical section is short. It is a
// drop-in: change the type, and nothing else. Waits for it show in the mutex and block
// profiles, and can be cancelled. sync.Mutex is as good where the lock is not
// a bottleneck, and a little better where nearly every hold yields or blocks for an instant.
//
// [New] returns the textbook locks, for comparison. Under the nospin build tag
// every lock here sleeps at once. Under the lockdebug tag, a [Mutex] reports on standard
// error when it is used in a way that could deadlock.
package tas
