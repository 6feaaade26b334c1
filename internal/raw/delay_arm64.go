//go:build !purego

package raw

import (
	"github.com/spinwright/spinwright/arch/arm64"
	"github.com/spinwright/spinwright/internal/sys/cpufeat"
)

// DefaultDelay is used until a setting or a profile says otherwise.
const DefaultDelay = ISB

// Supported reports whether this CPU and build can run d.
func (d Delay) Supported() bool {
	return d <= Loop || d == Yield || d == ISB || d == SB && cpufeat.SB || d == WFE && cpufeat.EvtStrm
}

// Spin runs one delay, or the default one if d is unsupported. WFE also
// becomes the default, since there is no address here to wake it.
//
//go:noinline
func (d Delay) Spin() {
	switch {
	case d == None:
	case d == Loop:
		arm64.DelayLoop()
	case d == Yield:
		arm64.DelayYield()
	case d == SB && cpufeat.SB:
		arm64.DelaySB()
	default:
		arm64.DelayISB()
	}
}
