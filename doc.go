// Package spinwright is a toolkit of atomics, barriers, spin delays and locks. A program needs
// nothing from here. These are its packages:
//
//   - [github.com/spinwright/spinwright/tas] has a drop-in for sync.Mutex, and what is built on one.
//   - [github.com/spinwright/spinwright/lwlock] has drop-ins for sync.RWMutex.
//   - [github.com/spinwright/spinwright/rcu] releases a value that has been replaced, once its last reader has left.
//   - [github.com/spinwright/spinwright/holds] profiles how long those locks are held.
//   - [github.com/spinwright/spinwright/queue] has a bounded queue between goroutines.
//   - [github.com/spinwright/spinwright/wal] is a write-ahead log.
//   - [github.com/spinwright/spinwright/shm] has locks and queues between processes.
//   - [github.com/spinwright/spinwright/atomics], [github.com/spinwright/spinwright/barrier] and
//     [github.com/spinwright/spinwright/delay] are what those are made of.
//   - [github.com/spinwright/spinwright/tuning] and [github.com/spinwright/spinwright/bench] apply and take measurements.
//
// To learn whether a program would gain from the locks, run "probe try" in its module.
package spinwright
