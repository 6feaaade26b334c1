package store

import (
	"errors"
	"sync"

	"github.com/spinwright/spinwright/atomics"
)

// A lookahead is the work that makes later syncs cheap.
//
//   - The next segment is made at its full size, as wal.next, in the background. Then no sync
//     has a new size to record.
//   - While syncs are small, zeros are written ahead of the records, by one sync in many. Then
//     the others only overwrite, and have no newly used block to record either.
//   - Records that nobody flushes are synced in the background, so that the disk works while
//     the appenders do.
//
// The log is correct without the first two, so their failures are not reported.
// A background job holds its mutex from when it is asked for until it is done.
type lookahead struct {
	preparing sync.Mutex
	next      File           // wal.next, under preparing
	wanted    atomics.Uint64 // the last segment that a wal.next was asked for

	lastSync   uint64 // these two belong to Sync
	smallSyncs int    // in a row

	syncing  sync.Mutex
	onItsWay atomics.Uint64 // the log below this is synced, or soon will be
}

const (
	// Recording a block costs a sync about as much as writing 64 KiB more. Zeros double
	// what is written, so they pay for syncs of well under that.
	smallSync = 32 << 10
	// A log that is opened for a few records writes no zeros.
	smallSyncsBeforeZeros = 8
	// Enough for several small syncs, and it adds under a millisecond to the one that writes it.
	zerosAtOnce = 256 << 10

	// From 1 MiB on, the disk was kept at its full speed. More makes fewer syncs, but a longer last one.
	backgroundSyncEvery = 4 << 20
)

var zeros [zerosAtOnce]byte

// afterWrite is told how far the log has been written.
func (s *Store) afterWrite(written uint64) {
	if base := s.current.base; written-base >= s.segmentSize/2 {
		s.wantNext(base + s.segmentSize)
	}
	if written >= s.ahead.onItsWay.Load()+backgroundSyncEvery && s.ahead.syncing.TryLock() {
		s.ahead.onItsWay.Advance(written)
		s.folder.Background(func() {
			defer s.ahead.syncing.Unlock()
			_ = s.syncSegments(written) // an error is kept
		})
	}
}

// beforeSync is told how far the log is about to be synced.
func (s *Store) beforeSync(upTo uint64) {
	a := &s.ahead
	a.onItsWay.Advance(upTo)
	size := upTo - a.lastSync
	a.lastSync = upTo
	if size == 0 || size >= smallSync {
		a.smallSyncs = 0
		return
	}
	a.smallSyncs = min(a.smallSyncs+1, smallSyncsBeforeZeros)
	if open := s.openSegments(); a.smallSyncs == smallSyncsBeforeZeros && len(open) > 0 {
		open[len(open)-1].zeroAhead(s.fullSize())
	}
}

// wantNext has a file made for the segment at base, unless that has been asked for.
func (s *Store) wantNext(base uint64) {
	if s.ahead.wanted.Load() >= base || !s.ahead.preparing.TryLock() {
		return
	}
	s.ahead.wanted.Store(base)
	s.folder.Background(func() {
		defer s.ahead.preparing.Unlock()
		s.prepareNext()
	})
}

// prepareNext makes wal.next, unless it is there already.
func (s *Store) prepareNext() {
	if s.ahead.next != nil || removeIfThere(s.folder, nextName) != nil {
		return
	}
	if f, err := s.folder.Create(nextName); err == nil {
		s.preallocate(f, 0)
		s.ahead.next = f
	}
}

// preallocate gives a file that is so long a segment's full size. If it cannot, the file grows as it is written.
func (s *Store) preallocate(f File, length int64) {
	if f.Allocate(s.fullSize()) != nil {
		_ = f.Truncate(length) // or the part that was allocated would leave the disk full
	}
}

// takeNext returns a file of zeros with this name, which no file has.
func (s *Store) takeNext(name string) (File, error) {
	s.ahead.preparing.Lock()
	defer s.ahead.preparing.Unlock()
	f := s.ahead.next
	s.ahead.next = nil
	if f != nil {
		if s.folder.Rename(nextName, name) == nil {
			return f, nil
		}
		f.Close() // someone may have removed it
	}
	f, err := s.folder.Create(name)
	if err == nil {
		s.preallocate(f, 0)
	}
	return f, err
}

// stopLookingAhead waits for the background, and removes wal.next.
func (s *Store) stopLookingAhead() error {
	s.ahead.syncing.Lock()
	defer s.ahead.syncing.Unlock()
	s.ahead.preparing.Lock()
	defer s.ahead.preparing.Unlock()
	if s.ahead.next == nil {
		return nil
	}
	return errors.Join(s.ahead.next.Close(), removeIfThere(s.folder, nextName))
}
