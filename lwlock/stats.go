package lwlock

import "time"

// Stats is what a Lock has counted since [Lock.EnableStats]. Waits and Spins together
// are the calls that found the lock taken. On a hot lock nearly all are Spins.
type Stats struct {
	Acquisitions int64         // shared and exclusive
	Waits        int64         // calls that had to queue, whether or not they acquired
	Waited       time.Duration // the time that those calls took from queueing on
	Spins        int64         // calls that had to wait, but only spun
}

// EnableStats starts counting, for good. It takes l off its fast paths, and l no
// longer equals its zero value when idle. A lock that does not count pays nothing.
func (l *Lock) EnableStats() { l.latch.EnableStats() }

// Stats returns the counts so far.
func (l *Lock) Stats() Stats { return Stats(l.latch.Stats()) }
