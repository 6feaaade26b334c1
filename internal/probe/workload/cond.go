package workload

import (
	"sync"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/tas"
)

func condQuestion() *runner.Question {
	return &runner.Question{
		Name: "cond", About: "items through a buffer that a sync.Mutex and two condition variables guard",
		Modes: goroutinesOnly, Workers: atEachEnd, Thinks: littleThought,
		// With room for one, every item takes two sleeps.
		Extras: runner.Axis[string]{{"capacity=1", "capacity=64"}, {"capacity=64/broadcast=1"}},
		Variants: []runner.Variant{
			Piped("tas.Cond", monitorPipe(func(l sync.Locker) condition { return tas.NewCond(l) })),
			Piped("sync.Cond", monitorPipe(func(l sync.Locker) condition { return sync.NewCond(l) })),
		},
	}
}

// Both kinds are called through this, which is little beside a sleep.
type condition interface {
	Wait()
	Signal()
	Broadcast()
}

// A monitor is the textbook bounded buffer, but last in, first out.
type monitor struct {
	mu                sync.Mutex
	items             []int
	closed            bool
	notFull, notEmpty condition
	notify            func(condition)
}

func monitorPipe(newCondition func(sync.Locker) condition) func(harness.Setup) Pipe {
	return func(c harness.Setup) Pipe {
		m := &new(padded[monitor]).v
		m.items = make([]int, 0, c.Number("capacity"))
		m.notFull, m.notEmpty, m.notify = newCondition(&m.mu), newCondition(&m.mu), condition.Signal
		if c.Number("broadcast") != 0 {
			m.notify = condition.Broadcast
		}
		return Pipe{m.send, m.receive, m.close}
	}
}

func (m *monitor) send(w *harness.Worker) (i int) {
	for ; w.More(i); i++ {
		m.mu.Lock()
		for len(m.items) == cap(m.items) {
			m.notFull.Wait()
		}
		m.items = append(m.items, i)
		m.notify(m.notEmpty)
		m.mu.Unlock()
		w.Think()
	}
	return i
}

func (m *monitor) receive() (r Received) {
	for {
		m.mu.Lock()
		for len(m.items) == 0 && !m.closed {
			m.notEmpty.Wait()
		}
		last := len(m.items) - 1
		if last < 0 {
			m.mu.Unlock()
			return r
		}
		r.Add(m.items[last])
		m.items = m.items[:last]
		m.notify(m.notFull)
		m.mu.Unlock()
	}
}

func (m *monitor) close() {
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	m.notEmpty.Broadcast()
}
