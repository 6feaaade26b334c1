package buffer

import (
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wait/stuck"
	"github.com/spinwright/spinwright/internal/wal/record"
)

// waitForInsertions waits until no insertion below target is unfinished, and returns how
// far that is true. With whole set, the answer is the end of a record.
func (b *Buffer) waitForInsertions(target uint64, whole bool) uint64 {
	// Whoever reserved below this had taken a lock before we look at it.
	limit := b.End()
	for i := range b.slots {
		s := &b.slots[i]
		var seen uint64
		for {
			var free bool
			seen, free = s.lock.WaitForVar(&s.progress, seen)
			if free {
				break
			}
			done := seen &^ midRecord
			if whole && seen&midRecord != 0 {
				done = s.start.Load()
			}
			if done >= target {
				limit = min(limit, done)
				break
			}
		}
	}
	return limit
}

// Write sends the log below upTo, which is at most End, to the sink.
func (b *Buffer) Write(upTo uint64) error {
	for b.Err() == nil && b.written.Load() < upTo {
		limit := b.waitForInsertions(upTo, false)
		if !b.writer.LockOrWait() {
			continue // the holder may have written enough
		}
		if boundary := b.halfBoundary(limit); boundary >= upTo {
			limit = boundary
		}
		_ = b.writeOut(limit) // an error is kept
		b.writer.Unlock()
	}
	return b.Err()
}

// Flush makes the log below upTo, which is at most End, durable. One sync serves
// all who are waiting: they look again before they try for the lock.
func (b *Buffer) Flush(upTo uint64) error {
	for {
		err := b.Err() // first: Close flushes before it fails
		if b.flushed.Load() >= upTo {
			return nil
		}
		if err != nil {
			return err
		}
		b.group.join()
		if b.syncer.LockOrWait() {
			b.lead(upTo)
			b.syncer.Unlock()
		}
	}
}

// lead syncs for a group. It is called with the sync lock. An error is kept.
func (b *Buffer) lead(upTo uint64) {
	if b.flushed.Load() >= upTo {
		return
	}
	b.group.gather()
	began := clock.Start()
	limit := b.waitForInsertions(upTo, true)
	stuck.LockExempt(&b.writer)
	err := b.writeOut(limit)
	b.writer.Unlock()
	if err == nil {
		_ = b.syncOut(limit)
	}
	b.group.served(began.Elapsed())
}

// Written returns the position below which the log is with the sink.
func (b *Buffer) Written() uint64 { return b.written.Load() }

// Flushed returns the position below which the log is durable.
func (b *Buffer) Flushed() uint64 { return b.flushed.Load() }

// writeOut is called with the write lock.
func (b *Buffer) writeOut(limit uint64) error {
	// After a failure an appender may have left a hole.
	for pos := b.written.Load(); pos < limit && b.Err() == nil; {
		piece := b.at(pos)
		piece = piece[:min(uint64(len(piece)), limit-pos)]
		if err := b.sink.Write(pos, piece); err != nil {
			return b.Fail(err)
		}
		if b.Reservation == Header {
			clear(piece) // or old bytes would pass for a link
		}
		pos += uint64(len(piece))
		b.written.Store(pos)
	}
	return b.Err()
}

// syncOut is called with the sync lock, once the log below limit is written.
func (b *Buffer) syncOut(limit uint64) error {
	if err := b.sink.Sync(limit); err != nil {
		return b.Fail(err)
	}
	b.flushed.Store(limit)
	b.followers.wake()
	return nil
}

// Exclusive calls f with no append or write under way, and tells it where the
// log ends and where its last record starts.
func (b *Buffer) Exclusive(f func(end, last uint64) error) error {
	for i := range b.slots {
		s := &b.slots[i]
		stuck.LockExempt(&s.lock)
		defer s.lock.UnlockClearVar(&s.progress, 0)
		s.lock.UpdateVar(&s.progress, idle) // an appender with a later lock may be writing
	}
	stuck.LockExempt(&b.writer)
	defer b.writer.Unlock()
	if err := b.Err(); err != nil {
		return err
	}
	return f(b.End(), b.last())
}

// drained is Exclusive with no sync under way either, and with the ring written out.
func (b *Buffer) drained(f func(end, last uint64) error) error {
	stuck.LockExempt(&b.syncer)
	defer b.syncer.Unlock()
	return b.Exclusive(func(end, last uint64) error {
		if err := b.writeOut(end); err != nil {
			return err
		}
		return f(end, last)
	})
}

// Switch ends the current segment, durably, and returns where the next begins.
func (b *Buffer) Switch() (next uint64, err error) {
	err = b.drained(func(end, last uint64) error {
		next = (end + b.SegmentSize - 1) &^ (b.SegmentSize - 1)
		if next == end {
			return b.syncOut(end)
		}
		// The mark is not a record: the next record links past it.
		mark := new(record.Header)
		mark.Fill(last, record.SwitchMark, 0)
		if err := b.sink.Write(end, mark[:]); err != nil {
			return b.Fail(err)
		}
		b.written.Store(next)
		b.forgetLink(end)
		b.restart(next, last)
		return b.syncOut(next)
	})
	if err != nil {
		return 0, err
	}
	return next, nil
}

// Close flushes everything, and then fails every call with ErrClosed.
func (b *Buffer) Close() error {
	return b.drained(func(end, _ uint64) error {
		err := b.syncOut(end)
		_ = b.Fail(ErrClosed)
		return err
	})
}
