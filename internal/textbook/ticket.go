package textbook

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/park"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Ticket serves waiters in the order in which they drew a number. A waiter that
// has spent its budget sleeps until its number is called: were it to poll, each
// hand-over would wait for the scheduler to get round to the right one.
type Ticket struct {
	next, serving atomic.Uint32

	asleep   atomic.Int32
	mu       sync.Mutex
	sleepers map[uint32]*park.Waiter[struct{}]
}

var ticketWaiters park.Pool[struct{}]

// Lock acquires l.
func (l *Ticket) Lock() {
	if ticket := l.next.Add(1) - 1; l.serving.Load() != ticket {
		l.wait(ticket)
	}
}

func (l *Ticket) wait(ticket uint32) {
	if spinUntil(&l.serving, ticket) {
		return
	}
	w := ticketWaiters.Get()
	l.mu.Lock()
	if l.sleepers == nil {
		l.sleepers = map[uint32]*park.Waiter[struct{}]{}
	}
	l.sleepers[ticket] = w
	l.mu.Unlock()
	// Unlock writes serving and reads asleep; this does the reverse.
	l.asleep.Add(1)
	for l.serving.Load() != ticket {
		w.Block(nil)
	}
	l.asleep.Add(-1)
	l.mu.Lock()
	delete(l.sleepers, ticket)
	l.mu.Unlock()
	ticketWaiters.Put(w)
}

// Unlock releases l.
func (l *Ticket) Unlock() {
	if l.serving.Load() == l.next.Load() {
		panic(Unlocked)
	}
	if ticket := l.serving.Add(1); l.asleep.Load() != 0 {
		l.mu.Lock()
		w := l.sleepers[ticket]
		l.mu.Unlock()
		if w != nil {
			w.Wake()
		}
	}
}

// inLineLimit is for ticket and MCS waiters. It is shorter than pollLimit, because the lock
// may be waiting for one that needs this CPU.
const inLineLimit = 5 * time.Microsecond

// spinUntil polls for a word to take a value, then yields once.
func spinUntil(word *atomic.Uint32, want uint32) bool {
	for watch := clock.Start(); spin.Parallel() && watch.Elapsed() < inLineLimit; {
		for range 16 {
			if word.Load() == want {
				return true
			}
			delay.Spin()
		}
	}
	runtime.Gosched()
	spin.RefreshParallel()
	return word.Load() == want
}
