package tas

import (
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

const defaultStuckAfter = 2 * time.Minute

type stuckPolicy struct {
	after  time.Duration
	report func(waited time.Duration, stack []byte)
}

var stuck atomic.Pointer[stuckPolicy]

// SetStuckHandler says what happens when a goroutine has waited for a [Lock] for
// the given time. That goroutine calls report, once, with its own stack, and
// then goes on waiting; report must not panic unless the program is to end.
//
// The default is to print the stack on standard error after 2 minutes. A nil
// report keeps that printing, and a time of zero or less turns reports off.
// Waits that have begun are not affected.
func SetStuckHandler(after time.Duration, report func(waited time.Duration, stack []byte)) {
	if report == nil {
		report = printStuck
	}
	stuck.Store(&stuckPolicy{after, report})
}

func printStuck(waited time.Duration, stack []byte) {
	fmt.Fprintf(os.Stderr, "spinwright: stuck spinlock: still waiting after %v\n%s\n", waited.Round(time.Second), stack)
}

// A watchdog times one wait.
type watchdog struct {
	stuckPolicy
	start time.Time
}

func newWatchdog() watchdog {
	if p := stuck.Load(); p != nil {
		return watchdog{*p, clock.Now()}
	}
	return watchdog{stuckPolicy{defaultStuckAfter, printStuck}, clock.Now()}
}

// check reports the wait if it is due, and returns the time until the next check.
func (d *watchdog) check() time.Duration {
	if d.after > 0 {
		waited := clock.Since(d.start)
		if waited < d.after {
			return d.after - waited
		}
		d.after = 0
		d.report(waited, debug.Stack())
	}
	return math.MaxInt32 * time.Second
}
