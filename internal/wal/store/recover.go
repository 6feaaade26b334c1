package store

import (
	"errors"
	"io"
	"io/fs"
)

// A Tail is the end of a recovered log.
type Tail struct {
	End, Last uint64 // where the next record starts, and where the last one did
	Cut       int64  // bytes that were cut off, up to the last that was not zero
}

// Open creates a log, or recovers one. Damage below the synced mark, or another log's
// segment, changes nothing and returns ErrCorrupt, unless repair is set.
func Open(folder Folder, segmentSize uint64, repair bool) (*Store, Tail, error) {
	lock, err := folder.Lock()
	if err != nil {
		return nil, Tail{}, err
	}
	r, err := plan(folder, segmentSize, repair)
	if err != nil {
		lock.Undo()
		return nil, Tail{}, err
	}
	s := &Store{Files: r.Files, lock: lock}
	s.control, err = r.run()
	if err == nil {
		err = s.startAt(r.tail.next)
	}
	if err != nil {
		_ = s.Close(false) // err says more
		return nil, Tail{}, err
	}
	return s, Tail{r.tail.next, r.tail.last, r.cut}, nil
}

// A recovery acts on a survey. It may stop after any step, and be run again:
//
//  1. Write the bytes from the synced mark to the tail again, and sync them.
//  2. Clear away everything that is not the log from the oldest record to the tail.
//     If that leaves the tail without a segment, make one.
//  3. Write the control file. Until now it has said what it said before, so a log
//     that needed a repair still does.
//
// Only then does the Store remove the segments that a truncation left behind.
type recovery struct {
	*survey
	isNew bool
	// careful is set if the mark does not show that what is cut off is a torn tail. Then it is kept.
	careful bool
	suffix  string // for the names of what is kept
	cut     int64
}

func plan(folder Folder, segmentSize uint64, repair bool) (*recovery, error) {
	s, err := makeSurvey(folder, segmentSize)
	if errors.Is(err, errNoLog) {
		state := newState(segmentSize)
		start := cursor{next: state.first}
		return &recovery{isNew: true, survey: &survey{Files: newFiles(folder, state), control: reading{block: state}, mark: start, tail: start}}, nil
	} else if err != nil {
		return nil, err
	}
	r := &recovery{survey: s, careful: s.control.fromSpare()}
	if refusal := s.refusal(); refusal != nil {
		if !repair {
			return nil, refusal
		}
		r.careful = true
	}
	return r, nil
}

func (r *recovery) run() (*control, error) {
	for _, step := range []func() error{r.rewriteUnsynced, r.clearAway, r.restoreTailSegment} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	state := r.control.block
	state.synced = r.tail.next
	if r.isNew || r.lostControl != nil {
		if err := r.keepCopy(controlName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		return createControl(r.folder, state)
	}
	return rewriteControl(r.folder, r.control, state)
}

// rewriteUnsynced makes the records past the mark durable. A sync alone would not: after a
// failed one, Linux may keep the bytes in its cache as clean, though they are not on the disk.
//
// It may also drop them at any moment. So the tail is found again, among the bytes that were rewritten.
func (r *recovery) rewriteUnsynced() error {
	if r.tail.next <= r.control.synced {
		return nil
	}
	for base := r.base(r.control.synced); base < r.tail.next; base += r.segmentSize {
		from, to := int64(0), r.fullSize()
		if base < r.control.synced {
			from = r.offset(r.control.synced)
		}
		if base == r.base(r.tail.next) {
			to = r.offset(r.tail.next)
		}
		if err := rewrite(r.folder, segmentName(base), from, to); err != nil {
			return err
		}
	}
	again := r.checkFrom(r.mark, r.tail.next)
	defer again.Close()
	err := again.Next()
	for err == nil {
		err = again.Next()
	}
	if !errors.Is(err, io.EOF) && (!isDamage(err) || again.End < r.control.synced) {
		return err
	}
	r.tail = cursor{again.End, again.Start}
	return nil
}

// restoreTailSegment makes a segment for a log that begins in the middle of one that is lost.
// It appears whole, in one step, so that an interrupted repair leaves no header that only seems synced.
func (r *recovery) restoreTailSegment() error {
	if r.hasTailSegment() {
		return nil
	}
	base := r.base(r.tail.next)
	return replaceFile(r.folder, segmentName(base), func(f File) error {
		if _, err := f.WriteAt(r.header(base, r.tail.next), 0); err != nil {
			return err
		}
		return f.Sync()
	})
}

func rewrite(folder Folder, name string, from, to int64) error {
	f, err := folder.Edit(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(f, from), io.NewSectionReader(f, from, to-from))
	if err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}
