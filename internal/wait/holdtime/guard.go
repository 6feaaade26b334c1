//go:build lockprofile

package holdtime

import (
	"runtime"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
)

// A guard is a spinlock, whose holder the race detector does not see synchronise. It takes one
// locked instruction where sync.Mutex takes two, and its waits stay out of the program's mutex profile.
type guard struct{ held uint32 }

func (g *guard) lock() {
	race.Disable()
	for atomic.SwapUint32(&g.held, 1) != 0 {
		runtime.Gosched()
	}
}

func (g *guard) unlock() {
	raw.Put32(&g.held, 0)
	race.Enable()
}
