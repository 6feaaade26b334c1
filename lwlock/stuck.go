package lwlock

import (
	"time"

	"github.com/spinwright/spinwright/internal/wait/stuck"
)

var stuckPolicy = stuck.NewPolicy("lwlock", 0)

// SetStuckHandler says what happens when a goroutine has waited for the given time to
// lock or read-lock any lock of this package. That goroutine calls report, once, with its
// own stack, and then goes on waiting; report must not panic unless the program is to end.
//
// Until this is called there are no reports. A nil report prints the stack on standard
// error, and a time of zero or less turns reports off. Waits that have begun are not
// affected. [Lock.LockOrWait] and [Lock.WaitForVar] wait for another's work, and never report.
//
// Until its report a waiter has a timer, which hides it from the runtime's
// deadlock detector and from the goroutineleak profile. In a testing/synctest
// bubble only the calls that take a context report, since the clock there stands still for the others.
func SetStuckHandler(after time.Duration, report func(waited time.Duration, stack []byte)) {
	stuckPolicy.Set(after, report)
}
