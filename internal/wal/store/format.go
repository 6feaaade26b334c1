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

// A log's folder, in version 1. Records form one stream of positions, which starts
// at the segment size, and may cross segments. Integers are little-endian.
//
//	%016x.wal     0       64
//	              | block | the stream, from the position in the file's name … |
//
//	wal.control   0           512         1024        4096
//	              | block | … | block | … | block | … | spare block |    see control.go
//
//	wal.next      zeros, which become the next segment
//
//	wal.lock      empty
//
//	block         0       8         16       24             32      40       48       56  60
//	              | magic | version | log ID | segment size | first | second | synced | 0 | CRC-32C |
//
// The type block says what first, second and synced are in each kind of file.
const (
	version = 1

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

// ErrCorrupt marks damage.
var ErrCorrupt = errors.New("wal: the log is corrupt")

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
	// In a segment: the first record that starts in or after it, its own start, and zero.
	first, second, synced uint64
}

func (b block) encode(magic string) []byte {
	out := binary.LittleEndian.AppendUint64([]byte(magic), version)
	for _, v := range []uint64{b.id, b.segmentSize, b.first, b.second, b.synced} {
		out = binary.LittleEndian.AppendUint64(out, v)
	}
	out = append(out, 0, 0, 0, 0)
	return binary.LittleEndian.AppendUint32(out, record.Sum(0, out))
}

func (b block) possible() bool {
	const lastPosition = 1 << 62 // so that no sum of positions and sizes overflows
	sized := bits.OnesCount64(b.segmentSize) == 1 && MinSegment <= b.segmentSize && b.segmentSize <= MaxSegment
	aligned := (b.first|b.second|b.synced)%record.HeaderSize == 0
	return sized && aligned && b.segmentSize <= b.first && b.second <= b.first && max(b.first, b.synced) <= lastPosition
}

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
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
	if string(data[:8]) != magic || binary.LittleEndian.Uint32(data[60:]) != record.Sum(0, data[:60]) {
		return block{}, &damage{path, offset, "the header is damaged, or not a log's"}
	}
	if word(1) > version {
		return block{}, fmt.Errorf("%s has format version %d, which is %w", path, word(1), errNewer)
	}
	b := block{identity{word(2), word(3)}, word(4), word(5), word(6)}
	if word(1) != version || !b.possible() {
		return block{}, &damage{path, offset, "the header's values are impossible"}
	}
	return b, nil
}

func segmentName(base uint64) string { return fmt.Sprintf("%016x.wal", base) }

func parseSegmentName(name string) (base uint64, ok bool) {
	base, err := strconv.ParseUint(strings.TrimSuffix(name, ".wal"), 16, 64)
	return base, err == nil && name == segmentName(base)
}
