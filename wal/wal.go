// Package wal is a durable, append-only log that many goroutines write at once.
// Appenders copy their records in parallel, and one sync serves everyone who is
// waiting for it.
//
// Use it as the write-ahead log of a storage engine. With a single writer, a
// bufio.Writer on an os.File is as fast, but leaves checksums and recovery to you.
package wal

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"github.com/spinwright/spinwright/internal/wal/buffer"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/internal/wal/store"
)

// An LSN is a position in a log. Positions only grow, and no record starts at 0.
type LSN uint64

// MaxRecordSize is the limit on a payload, in bytes.
const MaxRecordSize = record.MaxPayload

var (
	// ErrCorrupt means that something which had been synced has changed. The
	// error that wraps it names the file and the offset.
	ErrCorrupt = store.ErrCorrupt
	// ErrTruncated means that the records asked for were dropped by [Log.Truncate].
	ErrTruncated = errors.New("wal: the records were truncated")
	// ErrClosed means that the log is closed.
	ErrClosed = errors.New("wal: the log is closed")
)

// A Record is one appended payload.
type Record struct {
	// Start and End are its range; End is what Append returned. Prev is the Start
	// of the record before, or 0 for a log's very first.
	Start, Prev, End LSN
	// Payload is valid until the next record is read.
	Payload []byte
}

// A Log is an open log. All its methods may be called at once.
//
// A failed write or sync is final, because the OS may have dropped the data:
// every waiting and later call returns that error. Close the log and open it again.
type Log struct {
	buf       *buffer.Buffer
	store     *store.Store
	discarded int64

	mu     sync.Mutex // Truncate and Close
	closed bool
}

// Open creates a log in dir, or recovers the one that is there. It refuses a log
// that is open already, in any process.
//
// Recovery reads every record. Damage past the position that is known to have
// been synced is a torn tail: it is cut off, and [Log.Discarded] says how much.
// Damage before it changes nothing and returns [ErrCorrupt], unless o.Repair is set.
func Open(dir string, o Options) (*Log, error) {
	config, err := o.config()
	if err != nil {
		return nil, err
	}
	folder, err := store.MakeDir(dir)
	if err != nil {
		return nil, describe(err)
	}
	return open(folder, config, o.Repair)
}

func open(folder store.Folder, config buffer.Config, repair bool) (*Log, error) {
	files, tail, err := store.Open(folder, config.SegmentSize, repair)
	if err != nil {
		return nil, describe(err)
	}
	config.SegmentSize = files.SegmentSize
	return &Log{buf: buffer.New(config, files, tail.End, tail.Last), store: files, discarded: tail.Cut}, nil
}

func describe(err error) error {
	if err == nil || errors.Is(err, ErrCorrupt) || errors.Is(err, ErrClosed) {
		return err
	}
	return fmt.Errorf("wal: %w", err)
}

// Discarded returns how many bytes Open cut from the end of the log.
func (l *Log) Discarded() int64 { return l.discarded }

// Append adds a record and returns its end. It is durable once [Log.Flush] of that
// position has returned. Append waits while the buffer is full, and does not keep payload.
func (l *Log) Append(payload []byte) (end LSN, err error) {
	if len(payload) > MaxRecordSize {
		return 0, fmt.Errorf("wal: a record of %d bytes is over the limit of %d MiB", len(payload), MaxRecordSize>>20)
	}
	pos, err := l.buf.Append(payload)
	if err != nil {
		return 0, describe(err)
	}
	return LSN(pos), nil
}

// End returns where the next record will start.
func (l *Log) End() LSN { return LSN(l.buf.End()) }

// Flushed returns the position up to which the log is durable.
func (l *Log) Flushed() LSN { return LSN(l.buf.Flushed()) }

func (l *Log) check(pos LSN) error {
	if err := l.buf.Err(); err != nil {
		return describe(err)
	}
	// What is flushed needs no look at the appenders' busiest cache line.
	if pos > l.Flushed() && pos > l.End() {
		return fmt.Errorf("wal: position %d is past the end of the log, %d", pos, l.End())
	}
	return nil
}

// Flush returns once everything up to the position would survive a power cut.
func (l *Log) Flush(upTo LSN) error {
	if err := l.check(upTo); err != nil {
		return err
	}
	return describe(l.buf.Flush(uint64(upTo)))
}

// Switch flushes the log and ends its current segment, so that the file can be
// archived or truncated. It returns where the next record will start. If the
// segment is empty it only flushes. Appends wait meanwhile.
func (l *Log) Switch() (LSN, error) {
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

// Records reads from a record's Start or End, or from the oldest record kept if
// from is 0. It yields all that had been appended when the loop began, flushed or
// not, and appends may go on meanwhile. An error is the last thing that it yields.
func (l *Log) Records(from LSN) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if err := l.read(uint64(from), yield); err != nil {
			yield(Record{}, err)
		}
	}
}

func (l *Log) read(from uint64, yield func(Record, error) bool) error {
	if from == 0 {
		from = l.store.Oldest()
	}
	if err := l.check(LSN(from)); err != nil {
		return err
	}
	end := l.buf.End()
	r := l.store.NewReader(from, end)
	defer r.Close()
	err := l.buf.Write(end)
	for err == nil && r.End >= l.store.Oldest() {
		err = l.buf.Err()
		if err == nil {
			err = r.Next()
		}
		if err == nil && !yield(Record{LSN(r.Start), LSN(r.Prev), LSN(r.End), r.Payload}, nil) {
			return nil
		}
	}
	switch oldest := l.store.Oldest(); {
	case errors.Is(err, io.EOF):
		return nil
	case r.End < oldest:
		return fmt.Errorf("%w: position %d is before the oldest kept, %d", ErrTruncated, r.End, oldest)
	case r.End == from && errors.Is(err, ErrCorrupt) && l.store.InsideRecord(from, end):
		return fmt.Errorf("wal: no record starts at position %d", from)
	}
	return describe(err)
}

// Close flushes the log and releases it. Every later call that can fail returns [ErrClosed].
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return ErrClosed
	}
	l.closed = true
	err := l.buf.Close(ErrClosed)
	return describe(errors.Join(err, l.store.Close(err == nil)))
}
