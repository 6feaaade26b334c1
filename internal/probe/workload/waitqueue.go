package workload

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/wait/park"
)

// A queueLock is PostgreSQL's exclusive lightweight lock, with switches for the
// two designs that it has left behind. It does not spin, so that waiters queue.
type queueLock struct {
	search  bool // a waiter that leaves looks for itself in the queue
	guarded bool // the progress value is written under the queue's lock

	held, hasWaiters atomic.Bool
	progress         atomic.Uint64
	count            uint64

	mu        sync.Mutex
	queue     park.Queue[bool] // Data: it is in the queue
	awake     bool             // a woken waiter has yet to run
	protected uint64           // the progress value, if guarded
}

var queueLockWaiters park.Pool[bool]

func (l *queueLock) lock(w *park.Waiter[bool]) {
	for !l.held.CompareAndSwap(false, true) {
		l.mu.Lock()
		l.queue.PushBack(w)
		w.Data = true
		l.hasWaiters.Store(true)
		l.mu.Unlock()
		if l.held.CompareAndSwap(false, true) {
			l.leave(w)
			return
		}
		l.sleep(w)
	}
}

func (l *queueLock) sleep(w *park.Waiter[bool]) {
	w.Sleep(nil)
	l.mu.Lock()
	l.awake = false
	l.mu.Unlock()
}

// leave takes out a waiter whose second try succeeded.
func (l *queueLock) leave(w *park.Waiter[bool]) {
	l.mu.Lock()
	queued := w.Data
	if l.search {
		at := l.queue.Front()
		for at != nil && at != w {
			at = at.Next()
		}
		queued = at != nil
	}
	if queued {
		l.queue.Remove(w)
		l.hasWaiters.Store(l.queue.Len() > 0)
	}
	l.mu.Unlock()
	if !queued {
		l.sleep(w) // absorb the wake-up
	}
}

func (l *queueLock) publish(v uint64) {
	if !l.guarded {
		l.progress.Swap(v)
		return
	}
	l.mu.Lock()
	l.protected = v
	l.mu.Unlock()
}

func (l *queueLock) unlock() {
	if l.held.Store(false); !l.hasWaiters.Load() {
		return
	}
	l.mu.Lock()
	w := l.queue.Front()
	if w == nil || l.awake {
		l.mu.Unlock()
		return
	}
	l.queue.Remove(w)
	w.Data, l.awake = false, true
	l.hasWaiters.Store(l.queue.Len() > 0)
	l.mu.Unlock()
	w.Wake()
}

func (l *queueLock) loop(w *harness.Worker) {
	waiter := queueLockWaiters.Get()
	defer queueLockWaiters.Put(waiter)
	for i := 0; w.More(i); i++ {
		l.lock(waiter)
		l.count++
		l.publish(l.count)
		// A holder that loses its CPU is what makes queues long. The kernel does
		// that to PostgreSQL's processes far more often than Go does to goroutines.
		if l.count%(1<<14) == 1 {
			runtime.Gosched()
		}
		w.Hold()
		l.publish(0)
		l.unlock()
		w.Think()
	}
}

func waitQueueQuestion() *runner.Question {
	design := func(name string, search, guarded bool) runner.Variant {
		return runner.Variant{Name: name, New: func(harness.Setup) (harness.Trial, error) {
			l := &new(padded[queueLock]).v
			l.search, l.guarded = search, guarded
			return harness.Trial{Loop: l.loop, Check: func(ops uint64) error { return noneLost(l.count, ops) }}, nil
		}}
	}
	return &runner.Question{
		Name: "waitqueue", About: "leaving a wait queue in constant time or by search; an atomic or a guarded progress value",
		Modes: goroutinesOnly, OtherModes: threadsOnRequest, Thinks: littleThought,
		Workers: func(cpus int) runner.Axis[int] { return runner.Axis[int]{{1, max(2, cpus), 64, 4096}, {512}} },
		Variants: []runner.Variant{
			design("constant-atomic", false, false), design("search-atomic", true, false),
			design("constant-guarded", false, true), design("search-guarded", true, true),
		},
	}
}
