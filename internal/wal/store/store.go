// Package store is the durable part of a log: its files, recovery and reading.
// format.go draws the files.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
)

// A Store is the files of a log that is open for writing. Calls of Write come one at a
// time, and so do those of Sync, but the two overlap. The rest may be called at any time.
type Store struct {
	*Files
	lock    Lock
	control *control
	current *segment // what Write last wrote to
	ahead   lookahead

	mu sync.Mutex
	// Segments stay open until they are synced, or the OS might forget a failure to write them.
	open      []*segment
	crossings [][2]uint64 // records that cross into a segment that does not exist yet

	// The OS reports a failure to only one sync. So they take turns, and the first failure is kept.
	syncMu  sync.Mutex
	syncErr atomic.Pointer[error]
	sawNew  atomic.Bool // a segment has been synced for the first time since the control file was
}

// maxOpenSegments is far below any limit on descriptors.
const maxOpenSegments = 64

// Crossing implements buffer.Sink.
func (s *Store) Crossing(start, end uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crossings = append(s.crossings, [2]uint64{start, end})
}

// firstRecord returns where the first record at or after base starts.
func (s *Store) firstRecord(base uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.crossings = slices.DeleteFunc(s.crossings, func(span [2]uint64) bool { return span[1] <= base })
	for _, span := range s.crossings {
		if span[0] < base {
			return span[1]
		}
	}
	return base
}

// startAt gets ready to write at the end of a recovered log.
func (s *Store) startAt(end uint64) error {
	if err := s.RemoveOld(); err != nil {
		return err
	}
	s.ahead.onItsWay.Store(end)
	s.ahead.lastSync = end
	base := s.base(end)
	if base == end && !s.gaps().endAt(end) {
		s.prepareNext()
		return nil
	}
	if err := removeIfThere(s.folder, nextName); err != nil {
		return err
	}
	f, err := s.folder.Edit(segmentName(base))
	if err != nil {
		return err
	}
	s.preallocate(f, s.offset(end))
	return s.use(&segment{file: f, base: base, named: true, written: s.offset(end)})
}

func (s *Store) use(next *segment) (err error) {
	next.size, err = next.file.Size()
	s.current = next
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open = append(s.open, next)
	return err
}

func (s *Store) openSegments() []*segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open // only ever appended to, and shortened from the front
}

// Write implements buffer.Sink.
func (s *Store) Write(pos uint64, data []byte) error {
	for len(data) > 0 {
		base := s.base(pos)
		if s.current == nil || s.current.base != base {
			if err := s.beginSegment(base); err != nil {
				return err
			}
		}
		n := min(uint64(len(data)), base+s.segmentSize-pos)
		if err := s.current.write(data[:n], s.offset(pos)); err != nil {
			return err
		}
		pos, data = pos+n, data[n:]
	}
	s.afterWrite(pos)
	return s.failedSync()
}

func (s *Store) beginSegment(base uint64) error {
	if len(s.openSegments()) >= maxOpenSegments {
		if err := s.syncSegments(base); err != nil {
			return err
		}
	}
	// Recovery left no file with this name, so one that has it now is someone else's.
	if other, err := s.folder.Open(segmentName(base)); err == nil {
		other.Close()
		return fmt.Errorf("%s is in the way of the next segment: %w", s.path(base), fs.ErrExist)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, err := s.takeNext(segmentName(base))
	if err != nil {
		return err
	}
	if err := s.use(&segment{file: f, base: base}); err != nil {
		return err
	}
	return s.current.write(s.header(base, s.firstRecord(base)), 0)
}

// Sync implements buffer.Sink. It then raises the synced mark, and makes that durable once a segment.
func (s *Store) Sync(upTo uint64) error {
	s.beforeSync(upTo)
	if err := s.syncSegments(upTo); err != nil {
		return err
	}
	if err := s.control.raiseMark(upTo); err != nil {
		return err
	}
	if s.base(upTo) == upTo { // as after a switch
		s.wantNext(upTo)
	}
	if s.sawNew.Swap(false) {
		if err := s.control.save(nil); err != nil {
			return err
		}
	}
	return s.checkInPlace(controlName, s.control.file)
}

// checkInPlace returns an error if no Open would find what is written to f. Writes and syncs to a deleted file succeed.
func (s *Store) checkInPlace(name string, f File) error {
	has, err := s.folder.Has(name, f)
	if err == nil && !has {
		return fmt.Errorf("%s has been removed or replaced while the log was open", s.folder.Path(name))
	}
	return err
}

// syncSegment also sees to it that the file is still the log's, and has not been emptied.
func (s *Store) syncSegment(f *segment) error {
	if err := f.file.Sync(); err != nil {
		return err
	}
	if err := s.checkInPlace(segmentName(f.base), f.file); err != nil {
		return err
	}
	size, err := f.file.Size()
	if err != nil {
		return err
	}
	if size < f.size {
		return fmt.Errorf("%s has been cut short while the log was open", s.path(f.base))
	}
	if f.size = size; f.used() == size { // writing may have brought the size back
		_, err = readBlock(f.file, s.path(f.base), 0, segmentMagic)
	}
	return err
}

func (s *Store) failedSync() error {
	if err := s.syncErr.Load(); err != nil {
		return *err
	}
	return nil
}

// syncSegments makes the log below upTo, which has been written, durable.
func (s *Store) syncSegments(upTo uint64) error {
	s.syncMu.Lock()
	defer s.syncMu.Unlock()
	if err := s.failedSync(); err != nil {
		return err
	}
	if err := s.syncFiles(upTo); err != nil {
		s.syncErr.Store(&err)
		return err
	}
	return nil
}

// syncFiles also closes the segments that end at upTo or before.
func (s *Store) syncFiles(upTo uint64) error {
	var unnamed bool
	for _, f := range s.openSegments() {
		if f.base >= upTo {
			break
		}
		if err := s.syncSegment(f); err != nil {
			return err
		}
		unnamed = unnamed || !f.named
		f.named = true
		if f.base+s.segmentSize > upTo {
			break
		}
		if err := s.takeOldest().finish(s.fullSize()); err != nil {
			return err
		}
	}
	if !unnamed {
		return nil
	}
	s.sawNew.Store(true)
	return s.folder.Sync()
}

func (s *Store) takeOldest() *segment {
	s.mu.Lock()
	defer s.mu.Unlock()
	oldest := s.open[0]
	s.open = s.open[1:]
	return oldest
}

// Close ends the writing, and leaves the folder to Release. If the log is healthy, it first makes the mark durable, and trims the last segment.
func (s *Store) Close(healthy bool) error {
	err := s.stopLookingAhead()
	if healthy {
		err = errors.Join(err, s.control.save(nil))
	}
	for _, f := range s.openSegments() {
		if healthy {
			err = errors.Join(err, f.finish(s.fullSize()))
		} else {
			err = errors.Join(err, f.file.Close())
		}
	}
	if s.control != nil {
		err = errors.Join(err, s.control.close())
	}
	return errors.Join(err, s.lock.Unlock())
}
