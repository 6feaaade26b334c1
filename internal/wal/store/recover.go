package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/wal/record"
)

// A Tail is the end of a recovered log.
type Tail struct {
	End, Last uint64 // where the next record starts, and where the last one did
	Cut       int64  // bytes that were cut off
}

// Open creates a log, or recovers one. Damage below the synced mark changes
// nothing and returns ErrCorrupt, unless repair is set.
func Open(folder Folder, segmentSize uint64, repair bool) (*Store, Tail, error) {
	lock, err := folder.Lock()
	if err != nil {
		return nil, Tail{}, err
	}
	s := &Store{folder: folder, lock: lock}
	tail, err := s.recover(segmentSize, repair)
	if err != nil {
		_ = s.Close(false) // err says more
		return nil, Tail{}, err
	}
	return s, tail, nil
}

func isDamage(err error) bool { _, ok := errors.AsType[*damage](err); return ok }

func (s *Store) recover(segmentSize uint64, repair bool) (Tail, error) {
	bases, err := s.segments()
	if err != nil {
		return Tail{}, err
	}
	err = s.loadControl()
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		err = &damage{s.folder.Path(controlName), 0, "the control file is missing"}
	}
	rebuilt := isDamage(err) && (repair || missing && len(bases) == 0)
	if rebuilt {
		err = s.rebuildControl(bases, segmentSize)
	}
	if err != nil {
		return Tail{}, err
	}
	s.id, s.SegmentSize = s.state.id, s.state.segmentSize
	s.oldest.Store(s.state.first)

	r := s.NewReader(s.state.first, math.MaxInt64)
	r.Start, r.linked, r.discard = s.state.second, true, true
	for err == nil {
		err = r.Next()
	}
	r.Close()
	corrupt := r.End < s.state.synced
	if !isDamage(err) || corrupt && !repair {
		return Tail{}, err
	}
	tail := Tail{End: r.End, Last: r.Start}
	if tail.Cut, err = s.cut(bases, tail.End, corrupt || rebuilt); err != nil {
		return Tail{}, err
	}
	// Whole records past the mark survived a crash of the process, but perhaps only in the OS's cache.
	for base := s.base(min(s.state.synced, tail.End)); base < tail.End; base += s.SegmentSize {
		f, err := s.folder.Open(segmentName(base))
		if err != nil {
			return Tail{}, err
		}
		s.open = append(s.open, openSegment{f, base})
		for err == nil && len(s.open) > 1 {
			err = errors.Join(s.open[0].Sync(), s.closeOldest())
		}
		if err != nil {
			return Tail{}, err
		}
	}
	s.created = true
	err = s.Sync(tail.End)
	if err == nil {
		err = s.saveState() // a repair has lowered the mark
	}
	if err == nil {
		err = s.RemoveOld()
	}
	return tail, err
}

// loadControl takes the newest of each value from the copies that are whole.
func (s *Store) loadControl() (err error) {
	if s.control, err = s.folder.Open(controlName); err != nil {
		return err
	}
	for i := range int64(copies) {
		b, blockErr := readBlock(s.control, s.folder.Path(controlName), i*sector, controlMagic)
		if blockErr != nil && !isDamage(blockErr) {
			return blockErr
		}
		if i == 0 {
			err = blockErr
		}
		if blockErr != nil {
			continue
		}
		synced := max(s.state.synced, b.synced, b.first)
		if b.first >= s.state.first {
			s.state = b
		}
		s.state.synced = synced
		err = nil // one whole copy is enough
	}
	return err
}

// rebuildControl makes a control file, for a new log or from the first segment that can be read.
func (s *Store) rebuildControl(bases []uint64, segmentSize uint64) error {
	// Position 0 is kept for "no record", so a log begins with its second segment.
	s.state = block{id: rand.Uint64(), segmentSize: segmentSize, first: segmentSize}
	for _, base := range bases {
		found, err := s.stateFromSegment(base)
		if err != nil && !isDamage(err) {
			return err
		}
		if found {
			break
		}
	}
	s.state.synced = s.state.first
	if s.control != nil {
		s.control.Close()
	}
	const temporary = controlName + ".new"
	f, err := s.folder.Create(temporary)
	s.control = f
	if err != nil {
		return err
	}
	err = errors.Join(s.saveState(), f.Close())
	s.control = nil
	if err == nil {
		err = s.folder.Rename(temporary, controlName)
	}
	if err == nil {
		s.control, err = s.folder.Open(controlName)
	}
	return err
}

func (s *Store) stateFromSegment(base uint64) (bool, error) {
	f, err := s.folder.Open(segmentName(base))
	if err != nil {
		return false, err
	}
	defer f.Close()
	b, err := readBlock(f, "", 0, segmentMagic)
	if err != nil || b.second != base || b.first >= base+b.segmentSize {
		return false, err
	}
	var h record.Header
	if _, err := f.ReadAt(h[:], blockSize+int64(b.first-base)); err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if h.Prev() >= b.first || h.Prev()%record.HeaderSize != 0 {
		return false, nil
	}
	s.state = block{id: b.id, segmentSize: b.segmentSize, first: b.first, second: h.Prev()}
	return true, nil
}

// cut removes everything from end on, and returns how many bytes that was. With
// keep it first copies every segment that is about to change or go.
func (s *Store) cut(bases []uint64, end uint64, keep bool) (cut int64, err error) {
	suffix := fmt.Sprintf(".damaged-%x", clock.Now().UnixNano())
	for _, base := range slices.Backward(bases) {
		stale := base < s.base(s.Oldest())
		if base+s.SegmentSize <= end && (!keep || !stale) {
			continue
		}
		length := int64(0)
		if base < end && !stale {
			length = s.offset(end)
		}
		n, err := s.shorten(segmentName(base), length, keep, suffix)
		if err != nil {
			return 0, err
		}
		cut += n
	}
	return cut, nil
}

func (s *Store) shorten(name string, length int64, keep bool, suffix string) (cut int64, err error) {
	f, err := s.folder.Open(name)
	if err != nil {
		return 0, err
	}
	size, err := f.Size()
	if err == nil && keep && size > length {
		err = s.copyTo(name+suffix, io.NewSectionReader(f, 0, size))
	}
	if err == nil && length > 0 && size > length {
		err = f.Truncate(length)
		if err == nil {
			err = f.Sync()
		}
	}
	err = errors.Join(err, f.Close())
	if err == nil && length == 0 {
		err = s.folder.Remove(name)
	}
	return max(0, size-max(length, blockSize)), err
}

func (s *Store) copyTo(name string, from io.Reader) error {
	f, err := s.folder.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.NewOffsetWriter(f, 0), from)
	return errors.Join(err, f.Sync(), f.Close(), s.folder.Sync())
}
