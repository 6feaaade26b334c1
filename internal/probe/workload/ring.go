package workload

import (
	"errors"
	"runtime"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/textbook"
	"github.com/spinwright/spinwright/internal/tune/knobs"
)

// A message carries its number in its queue, in every word.
type message [8]uint64

const ringMessages = 16 << 10 / uint64(unsafe.Sizeof(message{}))

// A ringQueue leads to one worker. As in PostgreSQL's shm_mq of old, a spinlock
// guards the two counts, and messages are copied outside it.
type ringQueue struct {
	_              [0]atomic.Int64
	sent, received uint64
	word           uint32
	stopped        atomic.Bool // only the first queue's is used
	damaged        bool
	_              raw.Pad
	slots          [ringMessages]message
}

func ringQueues(mem []byte, c harness.Setup) []ringQueue {
	return unsafe.Slice(as[ringQueue](mem), c.Workers)
}

type ringWorker struct {
	pair   raw.Pair
	budget textbook.Budget
	sleeps uint64
}

// update adds to q's counts under its lock, and returns them.
func (r *ringWorker) update(q *ringQueue, sent, received uint64) (_, _ uint64) {
	if atomic.SwapUint32(&q.word, 1) != 0 {
		r.sleeps += r.budget.Acquire(r.pair, &q.word)
	}
	q.sent, q.received = q.sent+sent, q.received+received
	sent, received = q.sent, q.received
	raw.StoreRelease32(&q.word, 0)
	return sent, received
}

// pass moves one message on, if there is one and there is room for it.
func (r *ringWorker) pass(from, to *ringQueue) bool {
	waiting, next := r.update(from, 0, 0)
	slot, gone := r.update(to, 0, 0)
	if waiting == next || slot-gone == ringMessages {
		return false
	}
	in, out := &from.slots[next%ringMessages], &to.slots[slot%ringMessages]
	for i, word := range in {
		if out[i] = word - next + slot; word != next {
			from.damaged = true
		}
	}
	r.update(from, 0, 1)
	r.update(to, 1, 0)
	return true
}

func (r *ringWorker) loop(w *harness.Worker, env procs.Env) {
	defer func() { w.Waited(0, r.sleeps) }()
	queues := ringQueues(env.Mem, env.Setup)
	from, to, stopped := &queues[w.ID()], &queues[(w.ID()+1)%len(queues)], &queues[0].stopped
	for i := 0; w.More(i); i++ {
		for !r.pass(from, to) {
			if stopped.Load() {
				w.Stop(i)
				return
			}
			if env.Mode == harness.Goroutine {
				runtime.Gosched()
			} else {
				harness.YieldThread()
			}
		}
		w.Think()
	}
	stopped.Store(true)
}

const ringPreload = ringMessages / 2

func fillRing(mem []byte, c harness.Setup) {
	queues := ringQueues(mem, c)
	for i := range queues {
		for q := &queues[i]; q.sent < ringPreload; q.sent++ {
			for word := range q.slots[q.sent] {
				q.slots[q.sent][word] = q.sent
			}
		}
	}
}

func checkRing(mem []byte, c harness.Setup, ops uint64) error {
	var sent, received uint64
	queues := ringQueues(mem, c)
	for i := range queues {
		if queues[i].damaged {
			return errors.New("a message was damaged or out of order")
		}
		sent, received = sent+queues[i].sent-ringPreload, received+queues[i].received
	}
	return errors.Join(noneLost(sent, ops), noneLost(received, ops))
}

func ringQuestion() *runner.Question {
	q := &runner.Question{
		Name: "ring", About: "messages passed round a ring of 16 KB queues that PostgreSQL's spinlock guards",
		Control: knobs.Defaults().String(),
		Modes:   runner.Axis[string]{{harness.Process}}, OtherModes: []string{harness.Thread, harness.Goroutine},
		Workers: func(int) runner.Axis[int] { return runner.Axis[int]{{1, 2, 8}, {4, 16}, {64}, {32, 128}, {256}} },
	}
	for _, p := range raw.Pairs() {
		q.Variants = append(q.Variants, Shared(q.Name, procs.Workload{
			Name: p.String(), Init: fillRing, Check: checkRing,
			Size: func(c harness.Setup) int { return c.Workers * sizeOf[ringQueue](c) },
			Loop: func(w *harness.Worker, env procs.Env) { (&ringWorker{pair: p}).loop(w, env) },
		}))
	}
	return q
}
