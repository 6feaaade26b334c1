// Package wal is a durable, append-only log that many goroutines write at once.
// Appenders copy their records in parallel, and one sync serves everyone who is
// waiting for it.
//
// Use it as the write-ahead log of a storage engine. With a single writer, a
// bufio.Writer on an os.File is as fast, but leaves checksums and recovery to you.
package wal

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/internal/wal/store"
)

// An LSN is a position in a log. Positions only grow, and no record starts at 0.
// They skip the rest of a segment at a [Log.Switch], and all that a repair has cut off.
type LSN uint64

// MaxRecordSize is the limit on a payload, in bytes.
const MaxRecordSize = record.MaxPayload

var (
	// ErrCorrupt means that something which had been synced has changed. The
	// error that wraps it names the file and the offset.
	ErrCorrupt = store.ErrCorrupt
	// ErrTruncated means that the records asked for were dropped by [Log.Truncate].
	ErrTruncated = store.ErrTruncated
	// ErrRewound means that a repair cut off what came before a position. Whoever has
	// read that far has records that the log lacks, and must start again from a snapshot.
	ErrRewound = store.ErrRewound
	// ErrLocked means that another writer has the log open, in this process or another.
	ErrLocked = store.ErrLocked
	// ErrClosed means that the log is closed.
	ErrClosed = buffer.ErrClosed
	// ErrReadOnly means that the call would change a log that was opened with [Options.ReadOnly].
	ErrReadOnly = errors.New("wal: the log is read-only")
)

// A Record is one appended payload.
type Record struct {
	// Start and End are its range; End is what Append returned. Prev is the Start
	// of the record before, or 0 for a log's very first.
	Start, Prev, End LSN
	// In a loop over the records, Payload is valid until the next is read.
	Payload []byte
}

// A Log is an open log. All its methods may be called at once.
//
// A failed write or sync is final, because the OS may have dropped the data:
// every waiting and later call returns that error. Close the log and open it again.
// A record whose Append or Flush met such a failure may then be in it, or not.
type Log struct {
	files  *store.Files
	source source

	// A read-only log has none of these.
	buf       *buffer.Buffer
	store     *store.Store
	discarded int64

	mu     sync.Mutex // Truncate and Close
	closed bool
	// The log itself and each loop over its records. The last lets go of the folder, since a follower reads on after Close.
	users atomic.Int32
}

// Open creates a log in dir, or recovers the one that is there. It returns [ErrLocked] for
// a log that is open for writing already, in any process, unless o.ReadOnly is set.
// The log stays with its folder if that is moved.
//
// Recovery reads every record. Damage past the position that is known to have been synced is a
// torn tail: it is cut off, and [Log.Discarded] says how much. If a whole record is among that,
// it is kept aside as by a repair. Damage before that position, or a segment of another log,
// changes nothing and returns [ErrCorrupt], unless o.Repair is set.
func Open(dir string, o Options) (*Log, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	folder, err := store.OpenDir(dir, !o.ReadOnly)
	if err != nil {
		return nil, describe(err)
	}
	return open(folder, config, o)
}

func open(folder store.Folder, config buffer.Config, o Options) (*Log, error) {
	l := new(Log)
	l.users.Store(1)
	var err error
	if o.ReadOnly {
		err = l.openView(folder)
	} else {
		err = l.openStore(folder, config, o.Repair)
	}
	if err != nil {
		return nil, describe(errors.Join(err, folder.Close()))
	}
	return l, nil
}

func (l *Log) openView(folder store.Folder) error {
	view, err := store.OpenView(folder)
	if err == nil {
		l.files, l.source = view.Files, &readOnly{view: view}
	}
	return err
}

func (l *Log) openStore(folder store.Folder, config buffer.Config, repair bool) error {
	s, tail, err := store.Open(folder, config.SegmentSize, repair)
	if err != nil {
		return err
	}
	config.SegmentSize = s.SegmentSize()
	l.buf = buffer.New(config, s, tail.End, tail.Last)
	l.files, l.source, l.store, l.discarded = s.Files, writable{l.buf, s.Files}, s, tail.Cut
	return nil
}

// enter adds a user, unless the last has left.
func (l *Log) enter() bool {
	for n := l.users.Load(); n > 0; n = l.users.Load() {
		if l.users.CompareAndSwap(n, n+1) {
			return true
		}
	}
	return false
}

func (l *Log) leave() {
	if l.users.Add(-1) == 0 {
		_ = l.files.Release() // it was only read
	}
}

// describe names the package in an error that does not.
func describe(err error) error {
	if err == nil {
		return nil
	}
	for _, ours := range []error{ErrCorrupt, ErrClosed, ErrLocked, ErrRewound, ErrTruncated} {
		if errors.Is(err, ours) {
			return err
		}
	}
	return fmt.Errorf("wal: %w", err)
}

// Discarded returns how many bytes Open cut from the end of the log. Zeros at the end of
// a file do not count: they are space that was set aside for records.
func (l *Log) Discarded() int64 { return l.discarded }

// Append adds a record and returns its end. It is durable once [Log.Flush] of that
// position has returned. Append waits while the buffer is full, and does not keep payload.
// If it returns [ErrClosed] the record is not in the log.
func (l *Log) Append(payload []byte) (end LSN, err error) {
	if l.buf == nil {
		return 0, l.refuse()
	}
	if len(payload) > MaxRecordSize {
		return 0, fmt.Errorf("wal: a record of %d bytes is over the limit of %d MiB", len(payload), MaxRecordSize>>20)
	}
	pos, err := l.buf.Append(payload)
	if err != nil {
		return 0, describe(err)
	}
	return LSN(pos), nil
}

// AppendRecord is [Log.Append] that also returns the record's start, which [Log.Read] takes.
func (l *Log) AppendRecord(payload []byte) (start, end LSN, err error) {
	if end, err = l.Append(payload); err != nil {
		return 0, 0, err
	}
	return end - LSN(record.Size(uint32(len(payload)))), end, nil
}

// End returns where the next record will start. A read-only log looks at the files.
func (l *Log) End() LSN { return LSN(l.source.End()) }

// Flushed returns the position up to which the log is durable. A read-only log
// looks at the synced mark in the files, which after a power cut may lag.
func (l *Log) Flushed() LSN { return LSN(l.source.Flushed()) }

// refuse says why a read-only log cannot be changed.
func (l *Log) refuse() error { return cmp.Or(l.source.Err(), ErrReadOnly) }

// check returns an error unless pos is in a log that can be changed.
func (l *Log) check(pos LSN) error {
	if l.buf == nil {
		return l.refuse()
	}
	if err := l.buf.Err(); err != nil {
		return describe(err)
	}
	// What is flushed needs no look at the appenders' busiest cache line.
	if uint64(pos) <= l.buf.Flushed() {
		return nil
	}
	return checkEnd(uint64(pos), l.buf.End())
}

func checkEnd(pos, end uint64) error {
	if pos > end {
		return fmt.Errorf("wal: position %d is past the end of the log, %d", pos, end)
	}
	return nil
}

// Flush returns once everything up to the position would survive a power cut. It fails
// if the files that it writes to have been deleted or replaced.
func (l *Log) Flush(upTo LSN) error { return l.FlushContext(context.Background(), upTo) }

// FlushContext is [Log.Flush] that returns ctx's error if that comes first, even while the disk hangs.
// The records may then become durable or not, and the log is as good as before.
func (l *Log) FlushContext(ctx context.Context, upTo LSN) error {
	if err := cmp.Or(l.check(upTo), l.files.CheckNotCut(uint64(upTo))); err != nil {
		return err
	}
	err := l.buf.FlushContext(ctx, uint64(upTo))
	if err != nil && errors.Is(err, ctx.Err()) {
		return err
	}
	return describe(err)
}

// Switch flushes the log and ends its current segment, so that the file can be
// archived or truncated. It returns where the next record will start. If the
// segment is empty it only flushes. Appends wait meanwhile.
func (l *Log) Switch() (LSN, error) {
	if l.buf == nil {
		return 0, l.refuse()
	}
	next, err := l.buf.Switch()
	return LSN(next), describe(err)
}

// Truncate flushes the log and drops its old segments, but none that a record
// ending after before needs. So some older records may remain. After a crash the
// log begins at either the old place or the new one.
func (l *Log) Truncate(before LSN) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.check(before); err != nil {
		return err
	}
	var end, last uint64
	err := l.buf.Exclusive(func(e, s uint64) error { end, last = e, s; return nil })
	if err == nil {
		err = l.buf.Flush(end)
	}
	if err != nil {
		return describe(err)
	}
	oldest, prev, err := l.store.FindOldest(uint64(before), end, last)
	if err != nil {
		return describe(err)
	}
	if oldest > l.store.Oldest() {
		if err := l.store.SetOldest(oldest, prev); err != nil {
			return describe(l.buf.Fail(err))
		}
	}
	return describe(l.store.RemoveOld())
}

// Close flushes the log and releases it. Every later call that can fail returns [ErrClosed].
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.closed = true
	defer l.leave()
	err := l.source.Close()
	if l.store == nil {
		return err
	}
	return describe(errors.Join(err, l.store.Close(err == nil)))
}
