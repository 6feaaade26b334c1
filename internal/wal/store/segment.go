package store

import (
	"errors"
	"sync"
)

// A segment is one that is being written, or is not yet synced to its end.
type segment struct {
	file File
	base uint64

	// These are under the Store's syncMu.
	named bool  // durably
	size  int64 // of the file, when it was last looked at

	mu      sync.Mutex // keeps zeros from being written over records
	written int64      // how much of the file is in use
	zeroed  int64      // how far zeros have been written
}

// write adds data at an offset, which is where the last ended.
func (s *segment) write(data []byte, offset int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written = offset + int64(len(data))
	_, err := s.file.WriteAt(data, offset)
	return err
}

func (s *segment) used() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written
}

// zeroAhead writes more zeros, up to the file's full size, once the records have passed the last.
func (s *segment) zeroAhead(fullSize int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written <= s.zeroed {
		return
	}
	s.zeroed = min(fullSize, (s.written+zerosAtOnce)&^(zerosAtOnce-1))
	_, _ = s.file.WriteAt(zeros[:s.zeroed-s.written], s.written) // the file reads the same if it fails
}

// finish gives back the space that is not in use, and closes the file. Only zeros go, so that need not be durable.
func (s *segment) finish(fullSize int64) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.written < fullSize {
		err = s.file.Truncate(s.written)
	}
	return errors.Join(err, s.file.Close())
}
