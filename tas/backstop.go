package tas

import (
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/fence"
)

// A backstop supplies the fence that Unlock leaves out on some CPUs.
//
// There, an Unlock that saw no queue releases with a plain store, and its next read of
// the countdown may pass that store. So it can miss a new queue whose sleeper misses the
// release. Only that one Unlock can: all that see the queue are fenced.
//
// A fence on every thread settles it, as barrier.Heavy does for barrier.Light. If the
// Unlock's read came before that fence, its store is visible after it, and a try succeeds.
// If it came later, it saw the queue. But that fence interrupts every CPU, so it waits
// on a timer, which any Unlock that serves the queue makes needless. The queue is locked for start and stop.
type backstop struct {
	timer *clock.Timer
	lock  atomic.Pointer[Lock] // nil unless the timer is set
}

// backstopDelay is how late a missed sleeper is woken. An idle Go program's timers are no finer.
const backstopDelay = time.Millisecond

// start is called by the first sleeper of a new queue, once it has set the countdown.
func (b *backstop) start(l *Lock, bubbled bool) {
	if !raw.UnlockIsUnfenced() {
		return
	}
	if bubbled { // a bubble's timers may not be touched from outside it
		fenceAll()
		return
	}
	b.lock.Store(l)
	if b.timer == nil {
		b.timer = clock.AfterFunc(backstopDelay, b.fire)
	} else {
		b.timer.Reset(backstopDelay)
	}
}

func (b *backstop) stop() {
	if b.lock.Load() != nil {
		b.lock.Store(nil)
		b.timer.Stop()
	}
}

func (b *backstop) fire() {
	if l := b.lock.Load(); l != nil {
		fenceAll()
		l.serveIfFree()
	}
}

func fenceAll() {
	if !fence.Process() {
		fence.StopTheWorld()
	}
}
