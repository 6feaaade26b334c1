package wal

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/store"
)

// A source tells readers how far the log goes. A writer knows; a read-only log asks the files.
type source interface {
	End() uint64
	Flushed() uint64
	// Err returns what has ended the log's life, if anything has.
	Err() error
	Close() error
	// Refresh brings the position of the oldest record, and the gaps, up to date.
	Refresh() error
	// Recheck is Refresh for a reader that has met damage, which a truncation or a repair may explain.
	Recheck() error
	// Read returns the record at pos, or io.EOF if the log ends before it.
	Read(pos uint64, buf []byte) (store.Record, error)
	// Readable returns End, once everything below it is in the files.
	Readable() (uint64, error)
	// AwaitFlush returns Flushed, once that is past pos.
	AwaitFlush(ctx context.Context, pos uint64) (uint64, error)
}

type writable struct {
	*buffer.Buffer
	files *store.Files
}

func (writable) Refresh() error { return nil }
func (writable) Recheck() error { return nil }

func (w writable) Read(pos uint64, buf []byte) (store.Record, error) {
	pos, err := w.files.Resume(pos)
	if err != nil {
		return store.Record{}, err
	}
	// Most records are in the files already, and reading them costs the appenders nothing.
	if written := w.Written(); pos < written {
		if r, err := w.files.ReadOne(pos, written, buf); err == nil { // or else the rest of it may be in the buffer
			return r, nil
		}
	}
	limit, err := w.Readable()
	if err != nil {
		return store.Record{}, err
	}
	return w.files.ReadOne(pos, limit, buf)
}

func (w writable) Readable() (uint64, error) {
	end := w.End()
	return end, w.Write(end)
}

type readOnly struct {
	view   *store.View
	closed atomic.Bool
}

// A read-only follower polls soon after a record, since more often follow, and
// then less and less often. An idle one costs under a thousandth of a CPU.
const firstPoll, longestPoll = time.Millisecond, 32 * time.Millisecond

func (r *readOnly) End() uint64 {
	end, _ := r.view.End() // the next read reports the error
	return end
}

func (r *readOnly) Flushed() uint64 {
	mark, _ := r.view.Mark() // likewise
	return mark
}

func (r *readOnly) Err() error {
	if r.closed.Load() {
		return ErrClosed
	}
	return nil
}

func (r *readOnly) Close() error {
	r.closed.Store(true)
	r.view.Close()
	return nil
}

func (r *readOnly) Refresh() error {
	_, err := r.view.Mark()
	return err
}

func (r *readOnly) Recheck() error {
	_, err := r.view.Recheck()
	return err
}

func (r *readOnly) Read(pos uint64, buf []byte) (store.Record, error) { return r.view.Read(pos, buf) }

func (r *readOnly) Readable() (uint64, error) { return r.view.End() }

func (r *readOnly) AwaitFlush(ctx context.Context, pos uint64) (uint64, error) {
	for gap := firstPoll; ; gap = min(2*gap, longestPoll) {
		if err := r.Err(); err != nil {
			return 0, err
		}
		if mark, err := r.view.Mark(); err != nil || mark > pos {
			return mark, err
		}
		select {
		case <-clock.NewTimer(gap).C:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}
