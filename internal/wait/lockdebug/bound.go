//go:build lockdebug

package lockdebug

// At about 250 bytes a lock and 900 an edge, these keep the graph under 100 MB.
const (
	mostLocks = 1 << 17
	mostEdges = 1 << 16
	// A lock has probably been freed if so many new ones have been seen since its last use.
	longAgo = mostEdges / 8
)

func (l *lock) isIdle() bool  { return len(l.holds)+l.unknownReaders == 0 }
func (l *lock) isStale() bool { return l.isIdle() && locksSeen-l.lastUsed > longAgo }

// keepBounded forgets locks once there are too many, the least promising first. That can
// hide a finding until its order is seen again, and never makes one.
func keepBounded() {
	if len(locks) < mostLocks && order.Len() < mostEdges {
		return
	}
	for _, expendable := range []func(*lock) bool{
		func(l *lock) bool { return l.isStale() && l.lastUsed-l.serial < longAgo },
		(*lock).isStale,
		(*lock).isIdle,
		func(*lock) bool { return true }, // such as those that were freed while they were held
	} {
		for _, l := range locks {
			if expendable(l) {
				l.forget()
			}
		}
		if len(locks) < mostLocks/2 && order.Len() < mostEdges/2 {
			return
		}
	}
}
