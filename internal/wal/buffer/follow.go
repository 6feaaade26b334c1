package buffer

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/wait/park"
)

// followers are the goroutines that sleep until more is flushed.
//
// A follower sets asleep and then looks at the log. A sync, or a failure, changes the log and
// then looks at asleep. So at least one of them sees the other.
type followers struct {
	bubbled bool // the log was opened in a testing/synctest bubble, and so they block durably, as on its channels
	asleep  atomic.Bool
	mu      sync.Mutex
	queue   park.Queue[queued]
}

type queued bool

var followerPool park.Pool[queued]

// AwaitFlush waits until the log is durable past pos, and returns how far it is.
func (b *Buffer) AwaitFlush(ctx context.Context, pos uint64) (flushed uint64, err error) {
	ready := func() bool {
		err = b.Err() // first: Close flushes before it fails
		flushed = b.flushed.Load()
		return flushed > pos || err != nil
	}
	for !ready() {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		b.followers.sleepUnless(ready, ctx.Done())
	}
	if flushed > pos {
		return flushed, nil
	}
	return 0, err
}

// sleepUnless may also return for no reason.
func (f *followers) sleepUnless(ready func() bool, done <-chan struct{}) {
	w := followerPool.GetDurable(f.bubbled)
	defer followerPool.Put(w)
	f.mu.Lock()
	f.queue.PushBack(w)
	w.Data = true
	f.asleep.Store(true)
	f.mu.Unlock()

	if !ready() {
		w.Sleep(done)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if w.Data {
		f.queue.Remove(w)
	}
}

func (f *followers) wake() {
	if !f.asleep.Load() {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.asleep.Store(false)
	for w := f.queue.Front(); w != nil; w = f.queue.Front() {
		f.queue.Remove(w)
		w.Data = false
		w.Wake()
	}
}
