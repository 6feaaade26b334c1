package main

import (
	"context"
	"sync"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/lwlock"
	"github.com/spinwright/spinwright/queue"
	"github.com/spinwright/spinwright/tas"
)

// A subject is one of our types, and the standard one that it stands in for.
type subject struct {
	name, peerName string
	family         family
	ours, peer     contender
}

var subjects = []subject{
	{"tas.Mutex", "sync.Mutex", mutexes, locking[tas.Mutex], locking[sync.Mutex]},
	{"lwlock.RWMutex", "sync.RWMutex", rwMutexes, locking[lwlock.RWMutex], locking[sync.RWMutex]},
	{"lwlock.Sharded", "sync.RWMutex", rwMutexes, locking[lwlock.Sharded], locking[sync.RWMutex]},
	{"queue.Bounded", "a channel", queues, passing(newBounded), passing(newChannel)},
}

type readLocker interface {
	RLock()
	RUnlock()
}

// A lockedData has every kind of lock behind the same interfaces, so that each pays for the same calls.
type lockedData struct {
	writer sync.Locker
	reader readLocker
	data   *guarded
}

func locking[L any, P interface {
	*L
	sync.Locker
}](t *trial) (roles []role, stop func()) {
	locks := make([]lockedData, t.objects)
	for i := range locks {
		memory := new(struct {
			_    raw.Pad
			lock L
			data guarded
		})
		locks[i] = lockedData{writer: P(&memory.lock), data: &memory.data}
		locks[i].reader, _ = locks[i].writer.(readLocker)
	}
	return []role{{t.workers, func(w *worker) { w.useLocks(locks) }, true}}, func() {}
}

func (w *worker) useLocks(locks []lockedData) {
	untilWrite := 1 + w.random.IntN(max(1, w.writeEvery))
	for more := true; more; more = w.next() {
		l := &locks[0]
		if len(locks) > 1 {
			l = &locks[w.random.IntN(len(locks))]
		}
		untilWrite--
		w.beforeCall()
		if w.id < w.writers || w.writers == 0 && untilWrite == 0 {
			untilWrite = w.writeEvery
			l.writer.Lock()
			w.afterCall()
			l.data[0].n++
			w.do(&w.hold, l.data, true)
			l.writer.Unlock()
		} else {
			l.reader.RLock()
			w.afterCall()
			w.sum += l.data[0].n
			w.do(&w.hold, l.data, false)
			l.reader.RUnlock()
		}
	}
}

// A pipe is a queue of either kind. Its calls report false once ctx is done or it is closed.
type pipe interface {
	send(ctx context.Context, item int) bool
	receive(ctx context.Context) bool
	close()
}

func passing(newPipe func(*trial) pipe) contender {
	return func(t *trial) (roles []role, stop func()) {
		pipes := make([]pipe, t.objects)
		for i := range pipes {
			pipes[i] = newPipe(t)
		}
		ctx := context.Background()
		if t.cancellable {
			ctx = t.ctx
		}
		var sending sync.WaitGroup
		sending.Add(t.workers)
		send := func(w *worker) {
			defer sending.Done()
			for p, more := pipes[w.id%len(pipes)], true; more; {
				w.beforeCall()
				more = p.send(ctx, w.ops)
				w.afterCall()
				more = more && w.next()
			}
		}
		receive := func(w *worker) {
			for p, more := pipes[w.id%len(pipes)], true; more; {
				w.beforeCall()
				more = p.receive(ctx)
				w.afterCall()
				w.do(&w.hold, nil, false)
				if !w.stopped.Load() {
					w.ops++
				}
			}
			w.ops++ // as if its last had been cut short
		}
		return []role{{t.workers, send, false}, {t.receivers, receive, true}}, func() {
			sending.Wait()
			for _, p := range pipes {
				p.close()
			}
		}
	}
}

type bounded struct{ *queue.Bounded[int] }

func newBounded(t *trial) pipe { return bounded{queue.NewBounded[int](t.capacity)} }

func (q bounded) send(ctx context.Context, item int) bool { return q.Send(ctx, item) == nil }
func (q bounded) close()                                  { q.Close() }

func (q bounded) receive(ctx context.Context) bool {
	_, err := q.Receive(ctx)
	return err == nil
}

// A channel has no select unless the load is cancellable.
type channel struct {
	items chan int
	done  <-chan struct{}
}

func newChannel(t *trial) pipe {
	c := &channel{items: make(chan int, t.capacity)}
	if t.cancellable {
		c.done = t.done
	}
	return c
}

func (c *channel) close() { close(c.items) }

func (c *channel) send(_ context.Context, item int) bool {
	if c.done == nil {
		c.items <- item
		return true
	}
	select {
	case c.items <- item:
		return true
	case <-c.done:
		return false
	}
}

func (c *channel) receive(context.Context) (open bool) {
	if c.done == nil {
		_, open = <-c.items
		return open
	}
	select {
	case _, open = <-c.items:
	case <-c.done:
	}
	return open
}
