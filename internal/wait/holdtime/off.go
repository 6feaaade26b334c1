//go:build !lockprofile

package holdtime

// On reports whether the tag is set.
const On = false

// A Timer takes no space.
type Timer struct{}

// Begin does nothing.
func (*Timer) Begin(bool) {}

// End does nothing.
func (*Timer) End(bool) {}
