package shm

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// checkInterval is the longest that a waiter sleeps before it looks whether its context
// is done, and whether the process that it waits for still lives. It also bounds
// the delay when a process dies between a release and its wake-up.
const checkInterval = 10 * time.Millisecond

// check says why a wait must end, if it must.
func (r *Region) check(ctx context.Context) error {
	if r.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

func spinningHelps() bool { return !spin.Off && spin.ParallelProcesses() }

// wakeSleepers makes everyone who sleeps on an object look again.
func wakeSleepers(mem []byte, o object) {
	switch o.kind {
	case kindMutex:
		lockAt(mem, o).wakeAll()
	case kindRWMutex:
		lockAt(mem, o).wakeAll()
		wakeFlagged(&view[sharedRW](mem, o.offset).draining)
	case kindQueue:
		view[sharedQueue](mem, o.offset).wakeBoth()
	}
}

// wakeFlagged wakes the one who set flag before sleeping on it.
func wakeFlagged(flag *atomic.Uint32) {
	if flag.Load() != 0 {
		wakeFlaggedSlow(flag)
	}
}

func wakeFlaggedSlow(flag *atomic.Uint32) {
	if flag.Swap(0) != 0 {
		futex.Wake(flag, futex.All)
	}
}
