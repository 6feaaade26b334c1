package store

import (
	"errors"
	"io/fs"
)

// FindOldest finds where the log can begin if it is to keep every record that ends
// after before. The log is flushed up to end, and its last record starts at last.
func (s *Store) FindOldest(before, end, last uint64) (oldest, prev uint64, err error) {
	r := s.NewReader(0, end)
	defer r.Close()
	before = s.gaps().skip(before)
	for base := s.base(before); base > s.Oldest(); base -= s.segmentSize {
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
	s.oldest.Store(&cursor{oldest, prev})
	s.handles.dropBelow(s.base(oldest))
	return s.control.save(&cursor{oldest, prev})
}

// RemoveOld removes this log's segments before the oldest record. Those that a crash
// leaves behind are removed when the log is next opened.
func (s *Store) RemoveOld() error {
	bases, err := listSegments(s.folder)
	if err != nil {
		return err
	}
	for _, base := range bases {
		if base >= s.base(s.Oldest()) {
			break
		}
		if _, inGap := s.gaps().around(base); inGap {
			continue // someone has put back what was set aside
		}
		header, err := readHeader(s.folder, base)
		switch {
		case err == nil && s.owns(base, header) == nil:
			err = removeIfThere(s.folder, segmentName(base))
		case isDamage(err), errors.Is(err, fs.ErrNotExist), errors.Is(err, errNewer):
			err = nil // it is not known to be ours, or is gone
		}
		if err != nil {
			return err
		}
	}
	return nil
}
