//go:build !purego

package raw

import (
	"github.com/spinwright/spinwright/arch/amd64"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// DefaultDelay is used until a setting or a profile says otherwise.
const DefaultDelay = Pause

// Supported reports whether this CPU and build can run d.
func (d Delay) Supported() bool { return d <= Pause || d == TPause && cpufeat.WaitPkg() }

// Spin runs one delay, or the default one if d is unsupported.
//
//go:noinline
func (d Delay) Spin() {
	switch {
	case d == None:
	case d == Loop:
		amd64.DelayLoop()
	case d == TPause && cpufeat.WaitPkg():
		amd64.DelayTPause()
	default:
		amd64.DelayPause()
	}
}
