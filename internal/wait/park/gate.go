package park

// A Gate lets one goroutine through at a time. Those that wait take no thread.
type Gate chan struct{}

// NewGate returns an open Gate.
func NewGate() Gate { return make(Gate, 1) }

// Enter waits for the Gate, and reports whether it got it before either channel was closed.
func (g Gate) Enter(done, alsoDone <-chan struct{}) bool {
	select {
	case g <- struct{}{}:
		return true
	case <-done:
	case <-alsoDone:
	}
	return false
}

// Leave lets the next one through.
func (g Gate) Leave() { <-g }
