// Package hooks is where a lock tells the two tools that are behind build tags what it does:
// lockdebug, and holdtime. Without their tags its calls do nothing. Those in fast paths are
// behind "if hooks.On" all the same, since even an empty call counts against inlining.
package hooks

import (
	"github.com/spinwright/spinwright/internal/wait/holdtime"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// On reports whether either tag is set.
const On = lockdebug.On || holdtime.On

// The modes in which a lock is held.
const (
	Exclusive = lockdebug.Exclusive
	Shared    = lockdebug.Shared
)

// Hooks is a lock's first field, and takes no space without the tags.
type Hooks struct {
	lockdebug.Tracker // whose Want and WantUntil come before a call that may wait
	timer             holdtime.Timer
}

// Got comes after the lock has been acquired.
func (h *Hooks) Got(mode lockdebug.Mode) {
	h.Settle(true, mode)
	h.timer.Begin(mode == Shared)
}

// GotIf is Got for a call that may have failed. It returns acquired.
func (h *Hooks) GotIf(acquired bool, mode lockdebug.Mode) bool {
	if On {
		h.Settle(acquired, mode)
		if acquired {
			h.timer.Begin(mode == Shared)
		}
	}
	return acquired
}

// Release comes before the lock is released.
func (h *Hooks) Release(mode lockdebug.Mode) {
	h.timer.End(mode == Shared)
	h.Tracker.Release(mode)
}

// Downgrade comes before the exclusive hold becomes a shared one.
func (h *Hooks) Downgrade() {
	h.timer.End(false)
	h.Tracker.Downgrade()
	h.timer.Begin(true)
}
