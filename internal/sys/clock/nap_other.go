//go:build !linux

package clock

import "time"

// Nap reports that this OS cannot stop a thread for just some microseconds.
func Nap(time.Duration) bool { return false }
