package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// A log's folder, in version 2. Records form one stream of positions, which starts at the segment
// size, may cross segments, and skips what repairs have cut off (gap.go). Integers are little-endian.
//
//	%016x.wal     0       64
//	              | block | the stream, from the position in the file's name … |
//
//	wal.control   0           512         1024        65536
//	              | block | … | block | … | block | … | spare block |    see control.go
//
//	wal.next      zeros, which become the next segment
//
//	wal.lock      empty
//
//	block         0       8         16       24             32      40       48      56        60
//	              | magic | version | log ID | segment size | first | second | third | lastGap | CRC-32C |
//
// The type block says what its fields are in each kind of file. Version 1 has no gaps, and its spare block is at 4096.
const (
	version = 2

	lockName      = "wal.lock"
	controlName   = "wal.control"
	nextName      = "wal.next"
	temporaryName = "wal.control.new" // while a file is replaced

	controlMagic = "SPWL-CTL"
	segmentMagic = "SPWL-SEG"
	blockSize    = record.SegmentHeaderSize
)

// The bounds on a segment's size.
const (
	MinSegment = 256
	MaxSegment = 1 << 30
)

// The errors that callers tell apart. Package wal says what each means.
var (
	ErrCorrupt   = errors.New("wal: the log is corrupt")
	ErrLocked    = errors.New("wal: another writer has the log")
	ErrRewound   = errors.New("wal: the log was rewound")
	ErrTruncated = errors.New("wal: the records were truncated")
)

var errNewer = fmt.Errorf("newer than the %d that this Spinwright reads", version)

// A damage is bytes that are not what was written, as opposed to a failure to read them.
type damage struct {
	file   string
	offset int64
	what   string
}

func (d *damage) Error() string {
	return fmt.Sprintf("%v: %s, offset %d: %s", ErrCorrupt, d.file, d.offset, d.what)
}

func (d *damage) Unwrap() error { return ErrCorrupt }

func isDamage(err error) bool { return errors.Is(err, ErrCorrupt) }

// A block is the control file's state, or a segment's header.
type block struct {
	identity
	// In the control file: the oldest record kept, its link, and the synced mark.
	// In a segment: the first record that starts in or after it; its own start; and if it ends a gap, the gap's start.
	first, second, third uint64
	// In the control file: the stamp of the last gap, by which a reader notices a repair.
	lastGap uint32
	// The version that it was read in. It is always written in the present one.
	version uint64
}

func (b block) encode(magic string) []byte {
	out := binary.LittleEndian.AppendUint64([]byte(magic), version)
	for _, v := range []uint64{b.id, b.segmentSize, b.first, b.second, b.third} {
		out = binary.LittleEndian.AppendUint64(out, v)
	}
	out = binary.LittleEndian.AppendUint32(out, b.lastGap)
	return binary.LittleEndian.AppendUint32(out, record.Sum(0, out))
}

const lastPosition = 1 << 62 // so that no sum of positions and sizes overflows

func (b block) possible() bool {
	sized := bits.OnesCount64(b.segmentSize) == 1 && MinSegment <= b.segmentSize && b.segmentSize <= MaxSegment
	aligned := (b.first|b.second|b.third)%record.HeaderSize == 0
	return sized && aligned && b.segmentSize <= b.first && b.second <= b.first && max(b.first, b.third) <= lastPosition
}

// synced is for the control file's block.
func (b block) synced() uint64 { return b.third }

// An identity is what all the files of one log have in common.
type identity struct {
	id          uint64 // random
	segmentSize uint64
}

// readBlock returns a *damage if the bytes are no valid block.
func readBlock(f io.ReaderAt, path string, offset int64, magic string) (block, error) {
	data := make([]byte, blockSize)
	if _, err := f.ReadAt(data, offset); errors.Is(err, io.EOF) {
		return block{}, &damage{path, offset, "the header is cut short"}
	} else if err != nil {
		return block{}, err
	}
	b, ok := decodeBlock(data, magic)
	switch {
	case !ok:
		return block{}, &damage{path, offset, "the header is damaged, or not a log's"}
	case b.version > version:
		return block{}, fmt.Errorf("%s has format version %d, which is %w", path, b.version, errNewer)
	case b.version == 0 || !b.possible():
		return block{}, &damage{path, offset, "the header's values are impossible"}
	}
	return b, nil
}

// decodeBlock checks only the magic and the checksum.
func decodeBlock(data []byte, magic string) (b block, ok bool) {
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	b = block{identity{word(2), word(3)}, word(4), word(5), word(6), binary.LittleEndian.Uint32(data[56:]), word(1)}
	return b, string(data[:8]) == magic && binary.LittleEndian.Uint32(data[60:]) == record.Sum(0, data[:60])
}

func segmentName(base uint64) string { return fmt.Sprintf("%016x.wal", base) }

func parseSegmentName(name string) (base uint64, ok bool) {
	base, err := strconv.ParseUint(strings.TrimSuffix(name, ".wal"), 16, 64)
	return base, err == nil && name == segmentName(base)
}
