//go:build !lockdebug

package testkit

const isPatrolled = false
