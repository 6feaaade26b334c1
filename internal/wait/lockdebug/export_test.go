//go:build lockdebug

package lockdebug

const (
	Grace     = grace
	MostLocks = mostLocks
	MostEdges = mostEdges
)

// The tests leave holds behind on purpose. Those that want a patrol make their own rounds.
func init() { isPatrolling = true }

// Patrol makes one round.
func Patrol() { makeRound() }

// ForgetHolds keeps those of earlier tests out of the scenes.
func ForgetHolds() {
	mu.Lock()
	defer mu.Unlock()
	for _, l := range locks {
		l.forget()
	}
	clear(abandoned)
}

// ForgetReports lets the same code be reported again.
func ForgetReports() {
	mu.Lock()
	defer mu.Unlock()
	clear(reported)
	clear(printed)
	clear(handedOver)
}

// Size returns how much is known.
func Size() (lockCount, edgeCount, goroutineCount int) {
	mu.Lock()
	defer mu.Unlock()
	return len(locks), order.Len(), len(goroutines)
}

// Reports returns how many there have been since ForgetReports.
func Reports() int {
	mu.Lock()
	defer mu.Unlock()
	return len(reported)
}
