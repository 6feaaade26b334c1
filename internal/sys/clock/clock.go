// Package clock measures real time for spin budgets.
//
// Inside a testing/synctest bubble the time package stands still while a
// goroutine runs, so a busy wait that trusted it would never end.
package clock

import "time"

// Bubbled reports whether the caller runs in a testing/synctest bubble, where
// time.Now has no monotonic reading.
func Bubbled() bool { return bubbled(time.Now()) }

func bubbled(now time.Time) bool {
	return now == now.Round(0) //nolint:staticcheck // Equal ignores the monotonic reading, which is the point.
}
