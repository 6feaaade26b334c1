// Package clock is the library's one source of time. It has two kinds.
//
// A Watch is real time, for spin budgets. Inside a testing/synctest bubble
// the time package stands still while a goroutine runs, so a busy wait that trusted
// it would never end.
//
// Now, Sleep and AfterFunc are the program's time, which a bubble controls. They are
// for sleeping, and for the times that users see.
package clock

import "time"

// Bubbled reports whether the caller runs in a testing/synctest bubble, where
// time.Now has no monotonic reading.
func Bubbled() bool { return IsBubbled(time.Now()) }

// IsBubbled is Bubbled for a caller that has just called Now.
func IsBubbled(now time.Time) bool {
	return now == now.Round(0) //nolint:staticcheck // Equal ignores the monotonic reading, which is the point.
}

// Age is Elapsed for a Watch that another goroutine may have started. One that was
// started outside a bubble and is read inside it counts as long ago, so that what
// waits for it happens too soon rather than never.
func (w Watch) Age() time.Duration {
	// A bubble's clock starts in the year 2000. Rounding can make a true reading negative, but only just.
	const acrossTheEdge, longAgo = -time.Second, time.Hour
	elapsed := w.Elapsed()
	if elapsed < acrossTheEdge {
		return longAgo
	}
	return elapsed
}

// Now is time.Now.
func Now() time.Time { return time.Now() }

// Since is time.Since.
func Since(t time.Time) time.Duration { return time.Since(t) }

// Until is time.Until.
func Until(t time.Time) time.Duration { return time.Until(t) }

// Sleep is time.Sleep.
func Sleep(d time.Duration) { time.Sleep(d) }

// A Timer is a time.Timer.
type Timer = time.Timer

// NewTimer is time.NewTimer.
func NewTimer(d time.Duration) *Timer { return time.NewTimer(d) }

// AfterFunc is time.AfterFunc.
func AfterFunc(d time.Duration, f func()) *Timer { return time.AfterFunc(d, f) }
