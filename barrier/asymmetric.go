package barrier

import (
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/fence"
	"github.com/spinwright/spinwright/internal/sys/race"
)

var (
	// asymmetric is 1 while Heavy makes every other thread run a fence.
	asymmetric uint32

	// Registering takes up to 20 ms, so it waits for the first Heavy.
	register = sync.OnceValue(func() bool {
		if !fence.Available() {
			return false
		}
		atomic.StoreUint32(&asymmetric, 1)
		return true
	})
	refused sync.Once
)

// Light is a full fence with respect to [Heavy], and to nothing else. Put it on
// the side that runs often. After the first Heavy it only restrains the
// compiler, on Linux and Windows; until then, and elsewhere, it is [Full].
func Light() {
	if race.Enabled || raw.LoadRelaxed32(&asymmetric) == 0 {
		raw.FullFence()
	}
}

// Heavy is a full fence that also pays for every [Light], by interrupting the
// process's other running threads. It takes microseconds, and the first call
// may take milliseconds. Where the OS cannot do that, or refuses, it is [Full].
func Heavy() {
	raw.FullFence()
	if race.Enabled || !register() {
		return
	}
	if atomic.LoadUint32(&asymmetric) == 0 || !fence.Process() {
		refused.Do(becomeSymmetric)
	}
	raw.FullFence()
}

// becomeSymmetric handles a sandbox that was closed after registration. Lights
// that have skipped their fence are settled by stopping the world once.
func becomeSymmetric() {
	atomic.StoreUint32(&asymmetric, 0)
	fence.StopTheWorld()
}
