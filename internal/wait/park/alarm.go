package park

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// An Alarm wakes the Waiters of some queues at their deadlines, with one timer. A timer
// for each would cost several microseconds a sleep, mostly in growing the sleeper's stack.
type Alarm[T any] struct {
	mu     *sync.Mutex // guards the queues, and is held for Set and Stop
	queues []*Queue[T]
	timer  *clock.Timer
	at     time.Time // zero unless the timer is set

	// The timer reaches the Alarm only through this, and only while it is set. The runtime keeps
	// a stopped timer for a while, and the goroutineleak profile misses whatever a timer can reach.
	link *atomic.Pointer[Alarm[T]]
}

// Init must come first.
func (a *Alarm[T]) Init(mu *sync.Mutex, queues ...*Queue[T]) {
	a.mu, a.queues, a.link = mu, queues, new(atomic.Pointer[Alarm[T]])
}

// Set gives the caller's own Waiter a deadline, or none if that is zero.
func (a *Alarm[T]) Set(w *Waiter[T], deadline time.Time) {
	w.deadline = deadline
	if !deadline.IsZero() && !w.bubbled && (a.at.IsZero() || deadline.Before(a.at)) {
		a.ringAt(deadline)
	}
}

// Stop is for when the queues are empty.
func (a *Alarm[T]) Stop() {
	if !a.at.IsZero() {
		a.timer.Stop()
		a.unlink()
	}
}

func (a *Alarm[T]) unlink() {
	a.at = time.Time{}
	a.link.Store(nil)
}

func (a *Alarm[T]) ringAt(at time.Time) {
	a.at = at
	a.link.Store(a)
	if a.timer != nil {
		a.timer.Reset(at.Sub(clock.Now()))
		return
	}
	link := a.link
	a.timer = clock.AfterFunc(at.Sub(clock.Now()), func() {
		if a := link.Load(); a != nil {
			a.ring()
		}
	})
}

func (a *Alarm[T]) ring() {
	// Each ring walks the queues, so one serves all the deadlines of this long.
	const gap = 10 * time.Millisecond
	a.mu.Lock()
	defer a.mu.Unlock()
	now := clock.Now()
	var next time.Time
	for _, q := range a.queues {
		for w := q.Front(); w != nil; w = w.next {
			switch {
			case w.bubbled || w.deadline.IsZero():
			case !w.deadline.After(now):
				w.deadline = time.Time{}
				w.Wake()
			case next.IsZero() || w.deadline.Before(next):
				next = w.deadline
			}
		}
	}
	if next.IsZero() {
		a.unlink()
	} else {
		a.ringAt(now.Add(max(next.Sub(now), gap)))
	}
}
