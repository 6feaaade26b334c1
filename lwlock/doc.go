// Package lwlock has PostgreSQL's lightweight lock, for Go: a shared/exclusive
// lock that sleeps, can be cancelled, and lets a waiter follow a holder's progress.
//
// Use [RWMutex] in place of a sync.RWMutex that is contended or often written, or where
// a wait must be cancellable. It is a drop-in, and waits for it show in the mutex and block
// profiles. [Lock] is the same lock with PostgreSQL's other operations and with statistics.
//
// Where nearly every operation is a read, those two are no better than sync.RWMutex, since
// all readers write to one word. Use [Sharded] there.
//
// Under the lockdebug build tag, all three report on standard error when they are used in a
// way that could deadlock.
package lwlock
