package tas

import (
	"time"

	"github.com/spinwright/spinwright/internal/wait/stuck"
)

const defaultStuckAfter = 2 * time.Minute

var stuckPolicy = stuck.NewPolicy("spinlock", defaultStuckAfter)

// SetStuckHandler says what happens when a goroutine has waited for a [Lock] for
// the given time. That goroutine calls report, once, with its own stack, and
// then goes on waiting; report must not panic unless the program is to end.
//
// The default is to print the stack on standard error after 2 minutes. A nil
// report keeps that printing, and a time of zero or less turns reports off.
// Waits that have begun are not affected.
//
// Until its report a waiter has a timer, which hides it from the runtime's
// deadlock detector and from the goroutineleak profile. In a testing/synctest
// bubble only LockContext reports, since the clock there stands still for Lock.
func SetStuckHandler(after time.Duration, report func(waited time.Duration, stack []byte)) {
	stuckPolicy.Set(after, report)
}
