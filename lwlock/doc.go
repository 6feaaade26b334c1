// Package lwlock has PostgreSQL's lightweight lock, for Go: a shared/exclusive
// lock that sleeps, can be cancelled, and lets a waiter follow a holder's progress.
//
// Use it in place of a sync.RWMutex that is contended or often written, or
// where a wait must be cancellable. sync.RWMutex is the better choice where you
// rely on the mutex profile: waits for this lock show only in the block profile,
// and in [Lock.Stats].
package lwlock
