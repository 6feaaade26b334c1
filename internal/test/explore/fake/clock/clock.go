// Package clock is the library's clock under the explorer.
package clock

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// A Watch measures the explorer's time.
type Watch struct{ start time.Duration }

// Start starts a Watch.
func Start() Watch { return Watch{explore.Now()} }

// Elapsed returns the time since Start.
func (w Watch) Elapsed() time.Duration { return explore.Now() - w.start }

// Age is Elapsed.
func (w Watch) Age() time.Duration { return w.Elapsed() }

// Bubbled is never so.
func Bubbled() bool { return false }

// IsBubbled is never so either.
func IsBubbled(time.Time) bool { return false }

// Now returns the explorer's time.
func Now() time.Time { return time.Unix(0, int64(explore.Now())) }

// Since returns the time since t.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until returns the time until t.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

// Sleep yields. The library sleeps like this only between polls, and nobody wakes it.
func Sleep(d time.Duration) {
	explore.Spend(d)
	explore.Yield()
}

// A Timer behaves according to its length:
//
//   - Up to a millisecond, a protocol may rely on it. It is a thread, and fires at any step until it is stopped.
//   - From a second on it is a watchdog, and never fires.
//   - In between it fires as soon as it is set, at the price of a preemption, or else never.
type Timer struct {
	f     func()
	stops int
}

// AfterFunc returns a Timer that calls f.
func AfterFunc(d time.Duration, f func()) *Timer {
	t := &Timer{f: f}
	t.Reset(d)
	return t
}

// Reset sets t again.
func (t *Timer) Reset(d time.Duration) {
	switch {
	case d <= time.Millisecond:
		stops := t.stops
		explore.Go(func() {
			if stopped := explore.Block(func() bool { return t.stops != stops }, max(d, 1)); !stopped {
				t.f()
			}
		})
	case d < time.Second && explore.Deviate(2) == 1:
		t.f()
	}
}

// Stop keeps t from firing, unless it has begun to.
func (t *Timer) Stop() { t.stops++ }
