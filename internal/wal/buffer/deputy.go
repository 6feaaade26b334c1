package buffer

import (
	"context"
	"sync"
)

// A deputy flushes for those who may give up, since nobody can leave a sync that has begun.
// There is at most one, however many have given up on a disk that hangs.
type deputy struct {
	mu      sync.Mutex
	wanted  uint64
	running bool
}

// FlushContext is Flush that returns ctx's error if that comes first. The flush goes on.
func (b *Buffer) FlushContext(ctx context.Context, upTo uint64) error {
	if ctx.Done() == nil || b.flushed.Load() >= upTo {
		return b.Flush(upTo)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	b.group.join()
	d := &b.deputy
	d.mu.Lock()
	d.wanted = max(d.wanted, upTo)
	start := !d.running
	d.running = true
	d.mu.Unlock()
	if start {
		spawn(b.deputise)
	}
	_, err := b.AwaitFlush(ctx, upTo-1)
	return err
}

func (b *Buffer) deputise() {
	d := &b.deputy
	for {
		d.mu.Lock()
		wanted := d.wanted
		running := b.flushed.Load() < wanted && b.Err() == nil
		d.running = running
		d.mu.Unlock()
		if !running {
			return
		}
		_ = b.Flush(wanted) // an error is kept
	}
}
