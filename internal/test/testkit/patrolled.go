//go:build lockdebug

package testkit

// isPatrolled says that lockdebug may look at all the goroutines at any time, which allocates.
const isPatrolled = true
