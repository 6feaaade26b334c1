// Package store is the durable part of a log: its files, recovery and reading.
// format.go draws the files.
package store

import (
	"errors"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
)

// A Store is an open log's files. Write and Sync are called one at a time; the
// rest may be called at any time.
type Store struct {
	folder Folder
	lock   io.Closer
	id     uint64
	// SegmentSize is fixed when the log is created.
	SegmentSize uint64

	// Segments stay open until they are synced, or the OS might forget a failure to write them.
	open    []openSegment
	created bool // since the folder was synced

	crossingsMu sync.Mutex
	crossings   [][2]uint64 // records that cross into a segment that does not exist yet

	controlMu sync.Mutex
	control   File
	state     block
	oldest    atomic.Uint64
}

type openSegment struct {
	File
	base uint64
}

const maxOpenSegments = 64

func (s *Store) base(pos uint64) uint64 { return pos &^ (s.SegmentSize - 1) }

func (s *Store) offset(pos uint64) int64 { return blockSize + int64(pos-s.base(pos)) }

// Crossing implements buffer.Sink.
func (s *Store) Crossing(start, end uint64) {
	s.crossingsMu.Lock()
	defer s.crossingsMu.Unlock()
	s.crossings = append(s.crossings, [2]uint64{start, end})
}

// firstRecord returns where the first record at or after base starts.
func (s *Store) firstRecord(base uint64) uint64 {
	s.crossingsMu.Lock()
	defer s.crossingsMu.Unlock()
	s.crossings = slices.DeleteFunc(s.crossings, func(span [2]uint64) bool { return span[1] <= base })
	for _, span := range s.crossings {
		if span[0] < base {
			return span[1]
		}
	}
	return base
}

// Write implements buffer.Sink.
func (s *Store) Write(pos uint64, data []byte) error {
	for len(data) > 0 {
		if base := s.base(pos); len(s.open) == 0 || s.open[len(s.open)-1].base != base {
			if err := s.createSegment(base); err != nil {
				return err
			}
		}
		n := min(uint64(len(data)), s.base(pos)+s.SegmentSize-pos)
		if _, err := s.open[len(s.open)-1].WriteAt(data[:n], s.offset(pos)); err != nil {
			return err
		}
		pos, data = pos+n, data[n:]
	}
	return nil
}

func (s *Store) createSegment(base uint64) error {
	if len(s.open) == maxOpenSegments {
		if err := s.open[0].Sync(); err != nil {
			return err
		}
		if err := s.closeOldest(); err != nil {
			return err
		}
	}
	f, err := s.folder.Create(segmentName(base))
	if err != nil {
		return err
	}
	s.open, s.created = append(s.open, openSegment{f, base}), true
	_, err = f.WriteAt(block{s.id, s.SegmentSize, s.firstRecord(base), base, 0}.encode(segmentMagic), 0)
	return err
}

func (s *Store) closeOldest() error {
	err := s.open[0].Close()
	s.open = slices.Delete(s.open, 0, 1)
	return err
}

// Sync implements buffer.Sink. It then raises the synced mark. The mark itself is
// synced only once a segment, since one that lags is still true.
func (s *Store) Sync(upTo uint64) error {
	for _, f := range s.open {
		if err := f.Sync(); err != nil {
			return err
		}
	}
	// A segment that is not the last has been written to its end.
	for len(s.open) > 1 || len(s.open) == 1 && s.open[0].base+s.SegmentSize <= upTo {
		if err := s.closeOldest(); err != nil {
			return err
		}
	}
	created := s.created
	s.created = false
	if created {
		if err := s.folder.Sync(); err != nil {
			return err
		}
	}
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	s.state.synced = upTo
	return s.writeCopy(lazyCopy, created)
}

func (s *Store) writeCopy(i int, sync bool) error {
	_, err := s.control.WriteAt(s.state.encode(controlMagic), int64(i)*sector)
	if err == nil && sync {
		err = s.control.Sync()
	}
	return err
}

// saveState writes every copy, so that the loss of any one changes nothing.
func (s *Store) saveState() error {
	for i := range copies {
		if err := s.writeCopy(i, i != lazyCopy-1); err != nil { // the last sync covers two
			return err
		}
	}
	return nil
}

// Oldest returns the start of the oldest record that is kept.
func (s *Store) Oldest() uint64 { return s.oldest.Load() }

// FindOldest finds where the log can begin if it is to keep every record that ends
// after before. The log is flushed up to end, and its last record starts at last.
func (s *Store) FindOldest(before, end, last uint64) (oldest, prev uint64, err error) {
	r := s.NewReader(0, end)
	defer r.Close()
	for base := s.base(before); base > s.Oldest(); base -= s.SegmentSize {
		first := end
		if base < end {
			if first, err = r.firstIn(base); err != nil {
				return 0, 0, err
			}
		}
		if first > before {
			continue
		}
		if first == end {
			return end, last, nil
		}
		err = r.read(first, r.header[:])
		return first, r.header.Prev(), err
	}
	return 0, 0, nil
}

// SetOldest records, durably, that the log begins at a record with this link.
func (s *Store) SetOldest(oldest, prev uint64) error {
	s.controlMu.Lock()
	defer s.controlMu.Unlock()
	s.state.first, s.state.second = oldest, prev
	s.oldest.Store(oldest)
	return s.saveState()
}

// RemoveOld removes the segments before the oldest record. Those that a crash
// leaves behind are removed when the log is next opened.
func (s *Store) RemoveOld() error {
	bases, err := s.segments()
	for _, base := range bases {
		if err == nil && base < s.base(s.Oldest()) {
			err = s.folder.Remove(segmentName(base))
			if errors.Is(err, fs.ErrNotExist) {
				err = nil
			}
		}
	}
	return err
}

func (s *Store) segments() (bases []uint64, err error) {
	names, err := s.folder.List()
	for _, name := range names {
		if base, ok := parseSegmentName(name); ok {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return bases, err
}

// Close releases the files. If the log is healthy, it first makes the mark durable.
func (s *Store) Close(healthy bool) (err error) {
	if healthy {
		err = s.saveState()
	}
	for len(s.open) > 0 {
		err = errors.Join(err, s.closeOldest())
	}
	if s.control != nil {
		err = errors.Join(err, s.control.Close())
	}
	return errors.Join(err, s.lock.Close())
}
