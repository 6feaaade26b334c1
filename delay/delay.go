// Package delay has the pauses that belong in a polling loop, a calibrated busy
// wait, and a backoff that is budgeted in time.
//
// Use it for waits of a few microseconds, where another CPU is about to finish.
// For anything longer, a channel, sync.Cond or time.Sleep is the better choice.
package delay

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/tune/knobs"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// A Kind is one way to spend the time between two polls. The zero Kind is None.
type Kind uint8

// The kinds. TPause and WFE are never a default: they run only where a
// setting, a profile or the caller names them.
const (
	None   = Kind(raw.None)   // nothing
	Loop   = Kind(raw.Loop)   // a short counted loop
	Pause  = Kind(raw.Pause)  // x86 PAUSE
	TPause = Kind(raw.TPause) // x86 TPAUSE
	Yield  = Kind(raw.Yield)  // Arm YIELD
	ISB    = Kind(raw.ISB)    // Arm ISB
	SB     = Kind(raw.SB)     // Arm SB
	WFE    = Kind(raw.WFE)    // Arm WFE on a lock word; ISB where there is no word to watch
)

// Spin runs one delay of this kind. A kind that this CPU cannot run is
// replaced by the platform's default. The caller can be preempted here.
func (k Kind) Spin() { raw.Delay(k).Spin() }

// String returns the name that [ParseKind] reads.
func (k Kind) String() string {
	if int(k) < len(raw.DelayNames) {
		return raw.DelayNames[k]
	}
	return "Kind(" + strconv.Itoa(int(k)) + ")"
}

// ParseKind returns the kind with the given name, whether or not this CPU has it.
func ParseKind(name string) (Kind, error) {
	if i := slices.Index(raw.DelayNames[:], name); i >= 0 {
		return Kind(i), nil
	}
	return None, fmt.Errorf("delay: unknown kind %q; want one of %s", name, strings.Join(raw.DelayNames[:], ", "))
}

// Supported lists the kinds that this CPU and build can run.
func Supported() []Kind {
	var kinds []Kind
	for _, d := range raw.Delays() {
		kinds = append(kinds, Kind(d))
	}
	return kinds
}

// Spin runs one delay of the tuned kind.
func Spin() { knobs.Get().Delay.Spin() }

// For busy-waits for at least d of real time, inside a testing/synctest bubble too.
func For(d time.Duration) {
	if d <= 0 {
		return
	}
	watch := clock.Start()
	kind := knobs.Get().Delay
	// The clock decides when to stop. The delay's cost only keeps the last
	// one from overshooting.
	margin := 2 * spin.Cost(kind)
	for left := d; left > 0; left = d - watch.Elapsed() {
		if left > margin {
			kind.Spin()
		}
	}
}
