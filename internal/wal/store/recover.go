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
//  2. Look at what is past the tail. Unless that is a plain torn tail, keep a copy of the tail's segment,
//     and make a gap. The gap appears in one step, with the segment that ends it. From then on the log opens with no repair.
//  3. Clear away everything that is not the log from the oldest record to the tail.
//  4. Write the control file.
//
// Only then does the Store remove the segments that a truncation left behind.
type recovery struct {
	*survey
	suffix string   // for the names of what is kept
	copied []string // the segments of which a copy has been kept
	cut    int64
}

func plan(folder Folder, segmentSize uint64, repair bool) (*recovery, error) {
	s, err := makeSurvey(folder, segmentSize)
	if errors.Is(err, errNoLog) {
		state := newState(segmentSize)
		start := cursor{next: state.first}
		return &recovery{survey: &survey{Files: newFiles(folder, state), control: reading{block: state}, mark: start, tail: start}}, nil
	} else if err != nil {
		return nil, err
	}
	if refusal := s.refusal(); refusal != nil && !repair {
		return nil, refusal
	}
	return &recovery{survey: s}, nil
}

func (r *recovery) run() (*control, error) {
	for _, step := range []func() error{r.rewriteUnsynced, r.chooseSuffix, r.clearForeign, r.rewind, r.clearAway} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	state := r.control.block
	state.third = r.tail.next
	if gaps := r.gaps(); len(gaps) > 0 {
		state.lastGap = gaps[len(gaps)-1].stamp()
	}
	if r.lostControl != nil {
		if err := r.keepCopy(controlName); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if r.control.version != version { // as for one that is new, or was lost
		return createControl(r.folder, state)
	}
	return rewriteControl(r.folder, r.control, state)
}

// rewriteUnsynced makes the records past the mark durable. A sync alone would not: after a
// failed one, Linux may keep the bytes in its cache as clean, though they are not on the disk.
//
// It may also drop them at any moment. So the tail is found again, among the bytes that were rewritten.
func (r *recovery) rewriteUnsynced() error {
	if r.tail.next <= r.control.synced() {
		return nil
	}
	for pos := r.gaps().skip(r.control.synced()); pos < r.tail.next; {
		base := r.base(pos)
		end := min(base+r.segmentSize, r.tail.next)
		from := r.offset(pos)
		if pos == base {
			from = 0
		}
		if err := rewrite(r.folder, segmentName(base), from, blockSize+int64(end-base)); err != nil {
			return err
		}
		pos = r.gaps().skip(end)
	}
	again := r.checkFrom(r.mark, r.tail.next)
	defer again.Close()
	err := again.Next()
	for err == nil {
		err = again.Next()
	}
	if !errors.Is(err, io.EOF) && (!isDamage(err) || again.End < r.control.synced()) {
		return err
	}
	r.tail = cursor{again.End, again.Start}
	return nil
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
