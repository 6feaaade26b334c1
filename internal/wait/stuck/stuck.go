// Package stuck reports a goroutine that has waited too long for a lock.
package stuck

import (
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// A Report is called by the goroutine that is stuck, with its own stack.
type Report = func(waited time.Duration, stack []byte)

// A Policy says what one kind of lock does about long waits.
type Policy struct {
	initial choice
	chosen  atomic.Pointer[choice]
}

type choice struct {
	after  time.Duration
	report Report
}

// NewPolicy returns a Policy that prints a report after the given time, or never if that is 0.
// lock is what the report calls the lock.
func NewPolicy(lock string, after time.Duration) *Policy {
	if lockdebug.Logging() { // probe has its own report, and the timer would hide the waiter from the runtime's proof
		after = 0
	}
	return &Policy{initial: choice{after, func(waited time.Duration, stack []byte) {
		fmt.Fprintf(os.Stderr, "spinwright: stuck %s: still waiting after %v\n%s\n", lock, waited.Round(time.Second), stack)
	}}}
}

// Set applies to the waits that begin later. A nil report prints, and a time of zero or less is never.
func (p *Policy) Set(after time.Duration, report Report) {
	if report == nil {
		report = p.initial.report
	}
	p.chosen.Store(&choice{after, report})
}

type exempt struct{ context.Context }

// Exempt returns a context with which a lock's waiter is never reported. It is for the
// library's own locks, which are held for as long as a disk or an idle queue takes.
func Exempt(ctx context.Context) context.Context { return exempt{ctx} }

// Never is an exempt context that is never done.
var Never = Exempt(context.Background())

// LockExempt is l.Lock, but is never reported.
func LockExempt(l interface{ LockContext(context.Context) error }) {
	_ = l.LockContext(Never) // which cannot fail
}

// A Watchdog times one wait. The zero value never reports.
type Watchdog struct{ choice *choice }

// Watchdog returns one for a wait that has the given context. A nil Policy never reports.
//
//go:norace
func (p *Policy) Watchdog(ctx context.Context) Watchdog {
	if p == nil {
		return Watchdog{}
	}
	c := p.chosen.Load()
	if c == nil {
		c = &p.initial
	}
	if _, is := ctx.(exempt); is || c.after <= 0 {
		return Watchdog{}
	}
	return Watchdog{c}
}

// IsSet reports whether there is a report to make.
func (d *Watchdog) IsSet() bool { return d.choice != nil }

// Deadline returns when the report is due for a wait that began at the given time, or the zero time if there is to be none.
//
//go:norace
func (d *Watchdog) Deadline(began time.Time) time.Time {
	if d.choice == nil {
		return time.Time{}
	}
	return began.Add(d.choice.after)
}

// Check makes the report if it is due.
//
//go:norace
func (d *Watchdog) Check(began time.Time) {
	if d.choice == nil {
		return
	}
	if waited := clock.Since(began); waited >= d.choice.after {
		report := d.choice.report
		d.choice = nil
		report(waited, append(debug.Stack(), lockdebug.Holders()...))
	}
}
