//go:build lockdebug

package lockdebug

const (
	Grace     = grace
	MostLocks = mostLocks
	MostEdges = mostEdges
)

// ForgetReports lets the same code be reported again.
func ForgetReports() {
	mu.Lock()
	defer mu.Unlock()
	clear(reported)
}

// Size returns how much is known.
func Size() (lockCount, edgeCount, goroutineCount int) {
	mu.Lock()
	defer mu.Unlock()
	return len(locks), edges, len(goroutines)
}

// Reports returns how many there have been since ForgetReports.
func Reports() int {
	mu.Lock()
	defer mu.Unlock()
	return len(reported)
}
