//go:build !lockdebug

package main

// That race needs the tag, and every other needs its absence.
func deadlockRaces() []race { return nil }
