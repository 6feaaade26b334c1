package store

import (
	"slices"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// Files is what a reader needs to know of a log: where it is, which it is, and where it begins.
type Files struct {
	folder Folder
	identity
	oldest atomic.Pointer[cursor]
}

// A cursor is a place between records.
type cursor struct {
	next uint64 // where the next record is looked for
	last uint64 // the start of the one before, which is that record's link
}

func newFiles(folder Folder, state block) *Files {
	f := &Files{folder: folder, identity: state.identity}
	f.setOldest(state)
	return f
}

func (f *Files) setOldest(state block) { f.oldest.Store(&cursor{state.first, state.second}) }

// SegmentSize is fixed when the log is created.
func (f *Files) SegmentSize() uint64 { return f.segmentSize }

// Oldest returns the start of the oldest record that is kept.
func (f *Files) Oldest() uint64 { return f.oldest.Load().next }

// Resume returns where a reader at pos goes on, or false if a record that it has not read was dropped.
func (f *Files) Resume(pos uint64) (uint64, bool) {
	oldest := f.oldest.Load()
	if pos >= oldest.next {
		return pos, true
	}
	// The last record that was dropped may have ended before a switch. From there to
	// the end of its segment there was nothing to read.
	beforeSwitch := oldest.last != 0 && pos > oldest.last && pos%record.HeaderSize == 0 && f.base(pos)+f.segmentSize == oldest.next
	return oldest.next, beforeSwitch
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
