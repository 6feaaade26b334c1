// Package clock is the library's clock in the model.
package clock

import (
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// WatchesStopped keeps every spin budget from running out, so that a lock only spins.
var WatchesStopped bool

func read() time.Duration {
	model.Spend(20 * time.Nanosecond)
	return model.Now()
}

// A Watch measures the model's time.
type Watch struct{ start time.Duration }

// Start starts a Watch.
func Start() Watch { return Watch{read()} }

// Elapsed returns the time since Start.
func (w Watch) Elapsed() time.Duration {
	if WatchesStopped {
		return 0
	}
	return read() - w.start
}

// Age is Elapsed.
func (w Watch) Age() time.Duration { return w.Elapsed() }

// Bubbled is never so.
func Bubbled() bool { return false }

// IsBubbled is never so either.
func IsBubbled(time.Time) bool { return false }

// Now returns the model's time.
func Now() time.Time { return time.Unix(0, int64(read())) }

// Since returns the time since t.
func Since(t time.Time) time.Duration { return Now().Sub(t) }

// Until returns the time until t.
func Until(t time.Time) time.Duration { return t.Sub(Now()) }

// Sleep has Linux's timer slack.
func Sleep(d time.Duration) {
	const slack = 50 * time.Microsecond
	model.Spend(d + slack)
}

// A Timer never fires. In this build the library sets one only to report a wait of minutes.
type Timer struct{}

// AfterFunc returns a Timer.
func AfterFunc(time.Duration, func()) *Timer { return new(Timer) }

// Reset does nothing.
func (*Timer) Reset(time.Duration) {}

// Stop does nothing.
func (*Timer) Stop() {}
