package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// Files is what a reader needs to know of a log: where it is, which it is, where it begins, and what it skips.
type Files struct {
	folder Folder
	identity
	oldest  atomic.Pointer[cursor]
	skipped atomic.Pointer[gaps]
	handles handles
}

// A cursor is a place between records.
type cursor struct {
	next uint64 // where the next record is looked for
	last uint64 // the start of the one before, which is that record's link
}

func newFiles(folder Folder, state block) *Files {
	f := &Files{folder: folder, identity: state.identity}
	f.setOldest(state)
	f.setGaps(nil)
	return f
}

func (f *Files) setOldest(state block) { f.oldest.Store(&cursor{state.first, state.second}) }

func (f *Files) setGaps(gs gaps) { f.skipped.Store(&gs) }

func (f *Files) gaps() gaps { return *f.skipped.Load() }

// Release lets go of the folder, once nothing more is to be read or written.
func (f *Files) Release() error {
	f.handles.close()
	return f.folder.Close()
}

// SegmentSize is fixed when the log is created.
func (f *Files) SegmentSize() uint64 { return f.segmentSize }

// Oldest returns the start of the oldest record that is kept.
func (f *Files) Oldest() uint64 { return f.oldest.Load().next }

// First is Oldest for a reader, which has nothing to lose by a gap there.
func (f *Files) First() uint64 { return f.gaps().skip(f.Oldest()) }

// Resume returns where a reader at pos goes on. It returns ErrRewound if the reader may have
// a record that was cut off, and ErrTruncated if one that it lacks was dropped.
func (f *Files) Resume(pos uint64) (uint64, error) {
	if err := f.CheckNotCut(pos); err != nil {
		return 0, err
	}
	oldest := f.oldest.Load()
	if next := f.gaps().skip(pos); next >= oldest.next {
		return next, nil
	}
	// The last record that was dropped may have ended before a switch. From there to
	// the end of its segment there was nothing to read.
	afterLast := oldest.last != 0 && pos > oldest.last && pos%record.HeaderSize == 0
	if afterLast && f.gaps().skip(f.base(pos)+f.segmentSize) == oldest.next {
		return oldest.next, nil
	}
	return 0, fmt.Errorf("%w: position %d is before the oldest kept, %d", ErrTruncated, pos, oldest.next)
}

func (f *Files) base(pos uint64) uint64 { return pos &^ (f.segmentSize - 1) }

func (f *Files) offset(pos uint64) int64 { return blockSize + int64(pos-f.base(pos)) }

// fullSize is the length of a full segment's file.
func (f *Files) fullSize() int64 { return blockSize + int64(f.segmentSize) }

func (f *Files) path(base uint64) string { return f.folder.Path(segmentName(base)) }

// header returns the start of a new segment, in or after which a record starts at first.
func (f *Files) header(base, first uint64) []byte {
	return block{identity: f.identity, first: first, second: base}.encode(segmentMagic)
}

// owns returns a *damage unless a header is that of this log's segment at base.
func (f *Files) owns(base uint64, header block) error {
	switch {
	case header.identity != f.identity:
		return &damage{f.path(base), 0, "the segment belongs to another log than " + controlName + " does"}
	case header.second != base:
		return &damage{f.path(base), 0, "the segment belongs to another place in this log, as " + segmentName(header.second)}
	}
	return nil
}

// A segmentFile is a file that is named as a segment.
type segmentFile struct {
	base     uint64
	header   block
	readable bool // the header is valid
}

func (f *Files) isOurs(s segmentFile) bool { return s.readable && f.owns(s.base, s.header) == nil }

func (f *Files) isForeign(s segmentFile) bool { return s.readable && s.header.identity != f.identity }

// openOurs is openSegment for one that must be there, and this log's.
func (f *Files) openOurs(base uint64) (File, block, error) {
	file, header, err := openSegment(f.folder, base)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, header, &damage{f.path(base), 0, "the segment is missing"}
	} else if err != nil {
		return nil, header, err
	}
	if err := f.owns(base, header); err != nil {
		file.Close()
		return nil, header, err
	}
	return file, header, nil
}

// openSegment opens a segment's file for reading, and reads its header, whosever it is.
func openSegment(folder Folder, base uint64) (File, block, error) {
	f, err := folder.Open(segmentName(base))
	if err != nil {
		return nil, block{}, err
	}
	header, err := readBlock(f, folder.Path(segmentName(base)), 0, segmentMagic)
	if err != nil {
		f.Close()
		return nil, block{}, err
	}
	return f, header, nil
}

func readHeader(folder Folder, base uint64) (block, error) {
	f, header, err := openSegment(folder, base)
	if err == nil {
		f.Close()
	}
	return header, err
}

// listSegments returns, in order, the position of each file that is named as a segment.
func listSegments(folder Folder) (bases []uint64, err error) {
	names, err := folder.List()
	for _, name := range names {
		if base, ok := parseSegmentName(name); ok {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	return bases, err
}
