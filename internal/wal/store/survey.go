package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// A survey is what reading a log's folder has found. Making one changes nothing.
type survey struct {
	*Files
	control  reading
	segments []segmentFile
	// mark is the last place between records that is known to be synced, and tail the last that was reached.
	mark, tail cursor
	// Only a repair gets past these.
	lostControl error // the reading is made up, from the segments
	foreign     error // a segment is another log's
	corrupt     error // the tail is before the synced mark
}

// refusal says why the log cannot be opened without a repair.
func (s *survey) refusal() error { return cmp.Or(s.lostControl, s.foreign, s.corrupt) }

// errNoLog means that a folder has neither a control file nor segments.
var errNoLog = errors.New("no log")

// makeSurvey reads every header and every record. Its error is errNoLog, a failure to read, or a
// newer format. newSize is the segment size for a log of which nothing is left.
func makeSurvey(folder Folder, newSize uint64) (*survey, error) {
	s := new(survey)
	var err, controlErr error
	s.control, controlErr = readControl(folder)
	s.lostControl = missingControl(folder, controlErr)
	if s.lostControl != nil && !isDamage(s.lostControl) {
		return nil, controlErr
	}
	if s.segments, err = readHeaders(folder); err != nil {
		return nil, err
	}
	if errors.Is(controlErr, fs.ErrNotExist) && len(s.segments) == 0 {
		return nil, errNoLog
	}
	if s.lostControl != nil {
		if s.control.block, err = stateFromSegments(folder, s.segments, newSize); err != nil {
			return nil, err
		}
	}
	s.Files = newFiles(folder, s.control.block)
	s.setGaps(s.findGaps(s.segments))
	if i := slices.IndexFunc(s.segments, s.isForeign); i >= 0 {
		s.foreign = s.owns(s.segments[i].base, s.segments[i].header)
	}
	return s, s.findTail()
}

func readHeaders(folder Folder) (files []segmentFile, err error) {
	bases, err := listSegments(folder)
	if err != nil {
		return nil, err
	}
	for _, base := range bases {
		header, err := readHeader(folder, base)
		if errors.Is(err, fs.ErrNotExist) {
			continue // a live writer has truncated the log
		}
		if err != nil && !isDamage(err) {
			return nil, err
		}
		files = append(files, segmentFile{base, header, err == nil})
	}
	return files, nil
}

// findTail reads from the oldest record to the first thing that is not a record.
func (s *survey) findTail() error {
	s.mark = *s.oldest.Load()
	r := s.checkFrom(s.mark, math.MaxInt64)
	defer r.Close()
	var err error
	for err == nil {
		if r.End <= s.control.synced() {
			s.mark = cursor{r.End, r.Start}
		}
		err = r.Next()
	}
	if !isDamage(err) {
		return err
	}
	s.tail = cursor{r.End, r.Start}
	// The header of the tail's segment is synced even if no record after it is.
	if s.tail.next < s.control.synced() || !s.hasTailSegment() {
		s.corrupt = err
	}
	return nil
}

// hasTailSegment reports whether the next record can be written without a new segment, or starts one.
func (s *survey) hasTailSegment() bool {
	base := s.base(s.tail.next)
	if base == s.tail.next || s.tail.next > s.Oldest() { // a record was read from it, even if a live writer made it after the listing
		return true
	}
	return slices.ContainsFunc(s.segments, func(f segmentFile) bool { return f.base == base && s.isOurs(f) })
}

// checkFrom returns a Reader that checks the first link too, and keeps no long payload.
func (f *Files) checkFrom(c cursor, limit uint64) *Reader {
	r := f.NewReader(c.next, limit)
	r.Start, r.linked, r.discard = c.last, true, true
	return r
}

// newState is that of an empty log. Position 0 is kept for "no record", so it begins with its second segment.
func newState(segmentSize uint64) block {
	return block{identity: identity{rand.Uint64(), segmentSize}, first: segmentSize, third: segmentSize}
}

// stateFromSegments stands in for a lost control file. The log is the one that most of
// the segments belong to, and begins with the first record that starts in one of them.
func stateFromSegments(folder Folder, files []segmentFile, newSize uint64) (block, error) {
	counts := map[identity]int{}
	var most identity
	for _, f := range files {
		if f.readable {
			counts[f.header.identity]++
		}
		if counts[f.header.identity] > counts[most] {
			most = f.header.identity
		}
	}
	for _, f := range files {
		h := f.header
		inPlace := f.readable && h.identity == most && h.second == f.base && f.base%h.segmentSize == 0 && f.base != 0
		if !inPlace || h.first >= f.base+h.segmentSize {
			continue
		}
		link, err := readLink(folder, f)
		if err != nil {
			return block{}, err
		}
		if link < h.first && link%record.HeaderSize == 0 {
			return block{identity: most, first: h.first, second: link, third: h.first}, nil
		}
	}
	return newState(newSize), nil
}

// readLink returns the link of the first record that starts in a segment, or 0 if the file ends before it.
func readLink(folder Folder, segment segmentFile) (uint64, error) {
	f, err := folder.Open(segmentName(segment.base))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	var h record.Header
	if _, err := f.ReadAt(h[:], blockSize+int64(segment.header.first-segment.base)); err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	return h.Prev(), nil
}
