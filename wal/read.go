package wal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/internal/wal/store"
)

// Read returns the record at a position that the log gave out: its Start, or the End of the one before.
// The record need not be flushed. Its payload is in buf if that has the capacity, and then nothing is allocated.
//
// It returns [ErrTruncated] or [ErrRewound] for a record that is gone. It never scans, so it cannot tell
// a position within a record from damage: both are [ErrCorrupt].
func (l *Log) Read(start LSN, buf []byte) (Record, error) {
	if err := l.failure(); err != nil {
		return Record{}, err
	}
	if start == 0 || start%record.HeaderSize != 0 {
		return Record{}, fmt.Errorf("wal: no record starts at position %d: it is not a positive multiple of %d", start, record.HeaderSize)
	}
	r, err := l.source.Read(uint64(start), buf)
	if err != nil {
		return Record{}, l.explainRead(uint64(start), err)
	}
	return Record{LSN(r.Start), LSN(r.Prev), LSN(r.End), r.Payload}, nil
}

func (l *Log) explainRead(start uint64, err error) error {
	_, overtaken := l.files.Resume(start)
	switch {
	case l.failure() != nil:
		return l.failure()
	case overtaken != nil:
		return overtaken
	case errors.Is(err, io.EOF):
		return fmt.Errorf("wal: position %d is at or past the end of the log", start)
	case errors.Is(err, ErrCorrupt):
		return fmt.Errorf("%w, or no record starts at position %d", err, start)
	}
	return describe(err)
}

// Records reads from a record's Start or End, or from the oldest record kept if
// from is 0. It yields all that had been appended when the loop began, flushed or
// not, and appends may go on meanwhile. An error is the last thing that it yields.
//
// A read-only log yields all that had reached the files, which is at least all that was flushed.
func (l *Log) Records(from LSN) iter.Seq2[Record, error] {
	return l.iterate(from, func(r *reading) error {
		end, err := l.source.Readable()
		if err != nil {
			return describe(err)
		}
		return r.upTo(end, l.failure)
	})
}

// Follow is [Log.Records] that waits for more. It yields each record once it is flushed,
// and never one that a crash could take back. It flushes nothing itself.
//
// It ends only with an error: ctx's; [ErrTruncated] if it falls behind a truncation; [ErrRewound] if a repair
// has cut off a record that it has passed; or, after the last record that was flushed, [ErrClosed] or the failure that ended the log.
//
// A read-only log polls for the synced mark, at least 30 times a second. It goes on while writers come and go.
func (l *Log) Follow(ctx context.Context, from LSN) iter.Seq2[Record, error] {
	return l.iterate(from, func(r *reading) error {
		for {
			r.Close() // or it would keep a deleted segment's space while it waits
			flushed, err := l.source.AwaitFlush(ctx, r.End)
			if ctx.Err() != nil {
				return ctx.Err()
			} else if err != nil {
				return describe(err)
			}
			if err := r.upTo(flushed, ctx.Err); err != nil {
				return err
			}
		}
	})
}

// A reading is one loop over the records.
type reading struct {
	*store.Reader
	log   *Log
	from  uint64
	yield func(Record, error) bool
}

// errBreak means that the loop's body has ended it.
var errBreak = errors.New("break")

func (l *Log) iterate(from LSN, read func(*reading) error) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if !l.enter() {
			yield(Record{}, ErrClosed)
			return
		}
		defer l.leave()
		start, err := l.findStart(uint64(from))
		if err == nil {
			r := &reading{l.files.NewReader(start, start), l, start, yield}
			defer r.Close()
			err = read(r)
		}
		if err != nil && !errors.Is(err, errBreak) {
			yield(Record{}, err)
		}
	}
}

func (l *Log) failure() error { return describe(l.source.Err()) }

func (l *Log) findStart(from uint64) (uint64, error) {
	if err := l.failure(); err != nil {
		return 0, err
	}
	if err := l.source.Refresh(); err != nil {
		return 0, describe(err)
	}
	if from == 0 {
		return l.files.First(), nil
	}
	if from > l.source.Flushed() {
		if err := checkEnd(from, l.source.End()); err != nil {
			return 0, err
		}
	}
	return l.files.Resume(from)
}

// upTo yields the records below limit, while stopped returns nil.
func (r *reading) upTo(limit uint64, stopped func() error) error {
	r.Extend(limit)
	for r.End < limit {
		if err := stopped(); err != nil {
			return err
		}
		next, err := r.log.files.Resume(r.End)
		if err != nil {
			return err
		}
		r.End = next
		switch err := r.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && r.overtaken():
			continue // Resume says whether anything was missed
		case err != nil:
			return r.explain(err, limit)
		}
		if !r.yield(Record{LSN(r.Start), LSN(r.Prev), LSN(r.End), r.Payload}, nil) {
			return errBreak
		}
	}
	return nil
}

// overtaken reports whether the reader's position is no longer in the log.
func (r *reading) overtaken() bool {
	if r.log.source.Recheck() != nil {
		return false
	}
	next, err := r.log.files.Resume(r.End)
	return err != nil || next != r.End
}

func (r *reading) explain(err error, limit uint64) error {
	if r.End == r.from && errors.Is(err, ErrCorrupt) && r.log.files.InsideRecord(r.from, limit) {
		return fmt.Errorf("wal: no record starts at position %d", r.from)
	}
	return describe(err)
}
