package wal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/spinwright/spinwright/internal/wal/store"
)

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
// It ends only with an error: ctx's; [ErrTruncated] if it falls behind a truncation; or, after
// the last record that was flushed, [ErrClosed] or the failure that ended the log.
//
// A read-only log polls for the synced mark, at least 30 times a second. It goes on
// while writers come and go, but ends with an error if it sees that one has cut the log in a repair.
func (l *Log) Follow(ctx context.Context, from LSN) iter.Seq2[Record, error] {
	return l.iterate(from, func(r *reading) error {
		for {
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
		return l.files.Oldest(), nil
	}
	if from > l.source.Flushed() {
		return from, checkEnd(from, l.source.End())
	}
	return l.resume(from)
}

func (l *Log) resume(pos uint64) (uint64, error) {
	next, ok := l.files.Resume(pos)
	if !ok {
		return 0, fmt.Errorf("%w: position %d is before the oldest kept, %d", ErrTruncated, pos, next)
	}
	return next, nil
}

// upTo yields the records below limit, while stopped returns nil.
func (r *reading) upTo(limit uint64, stopped func() error) error {
	r.Extend(limit)
	for r.End < limit {
		if err := stopped(); err != nil {
			return err
		}
		next, err := r.log.resume(r.End)
		if err != nil {
			return err
		}
		r.End = next
		switch err := r.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && r.overtaken():
			continue // resume says whether anything was missed
		case err != nil:
			return r.explain(err, limit)
		}
		if !r.yield(Record{LSN(r.Start), LSN(r.Prev), LSN(r.End), r.Payload}, nil) {
			return errBreak
		}
	}
	return nil
}

// overtaken reports whether the log now begins after the reader's position.
func (r *reading) overtaken() bool {
	return r.log.source.Refresh() == nil && r.End < r.log.files.Oldest()
}

func (r *reading) explain(err error, limit uint64) error {
	if r.End == r.from && errors.Is(err, ErrCorrupt) && r.log.files.InsideRecord(r.from, limit) {
		return fmt.Errorf("wal: no record starts at position %d", r.from)
	}
	return describe(err)
}
