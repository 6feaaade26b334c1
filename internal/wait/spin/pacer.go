package spin

import "time"

// A Pacer is one process, as it waits for one of shm's locks.
//
// Like a Spinner, it polls finely while the lock is mostly free, and stands off while the lock is
// the bottleneck. But a Spinner's naps are bounded by a queue that serves in turn, and these locks
// have none. So a Pacer stands off for only a few microseconds, and judges by its last wait alone.
//
// All of this decides only how long a wait takes.
type Pacer struct {
	busyUntil word // a wait that begins before this, as a time since origin, finds the lock a bottleneck
}

// Contend calls try until it succeeds, or for about as long as sleeping would cost.
func (p *Pacer) Contend(try func() bool) bool {
	if Off || !ParallelProcesses() {
		return false
	}
	// Most holds are over by now, and reading the clock would take as long again.
	Pause(firstGap)
	if try() {
		return true
	}
	start := origin.Elapsed()
	if p.busyUntil.timeLeft(start) > 0 {
		acquired := leaveAlone.Poll(try)
		p.busyUntil.set(int64(origin.Elapsed() + busyWindow))
		return acquired
	}
	acquired, waited := tryFinely(try)
	p.busyUntil.set(int64(start + debtPerWait*waited + busyWindow))
	return acquired
}

// AwaitProcess is Contend for a waiter that holds others up, and so must not stand off.
func AwaitProcess(try func() bool) bool {
	if Off || !ParallelProcesses() {
		return false
	}
	acquired, _ := tryFinely(try)
	return acquired
}

func tryFinely(try func() bool) (acquired bool, waited time.Duration) {
	outcome, waited := pollFinely(func() Sight {
		if try() {
			return Taken
		}
		return Held
	}, nil)
	return outcome == Acquired, waited
}
