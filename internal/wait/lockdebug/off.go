//go:build !lockdebug

package lockdebug

import "context"

// On reports whether the tag is set.
const On = false

// Logging is never so without the tag.
func Logging() bool { return false }

// A Tracker takes no space as a lock's first field.
type Tracker struct{}

// Want does nothing.
func (*Tracker) Want(Mode) {}

// WantUntil does nothing.
func (*Tracker) WantUntil(context.Context, Mode) {}

// Settle does nothing.
func (*Tracker) Settle(bool, Mode) {}

// Release does nothing.
func (*Tracker) Release(Mode) {}

// Downgrade does nothing.
func (*Tracker) Downgrade() {}

// CallerMayHold cannot tell.
func (*Tracker) CallerMayHold(Mode) bool { return true }

// Holders knows of none.
func Holders() string { return "" }
