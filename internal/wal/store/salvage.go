package store

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// A scrap is what the files have past a log's tail, read as one stream whatever their headers say.
type scrap struct{ *Files }

// ReadAt takes a position. The stream ends at the first byte that no file has.
func (s scrap) ReadAt(into []byte, at int64) (n int, err error) {
	for n < len(into) && err == nil {
		pos := uint64(at) + uint64(n)
		var f File
		if f, err = s.folder.Open(segmentName(s.base(pos))); errors.Is(err, fs.ErrNotExist) {
			return n, io.EOF
		} else if err != nil {
			return n, err
		}
		piece := into[n:][:min(uint64(len(into)-n), s.base(pos)+s.segmentSize-pos)]
		var got int
		got, err = f.ReadAt(piece, s.offset(pos))
		f.Close()
		n += got
	}
	return n, err
}

// isWhole reports whether the files have all of the record with this header, and with a good checksum.
func (s scrap) isWhole(pos uint64, h *record.Header) (bool, error) {
	size := int64(record.Size(h.Length())) - record.HeaderSize
	rest, sum := io.NewSectionReader(s, int64(pos)+record.HeaderSize, size), crc32.New(record.Table)
	_, err := io.CopyN(sum, rest, int64(h.Length()))
	if err == nil {
		_, err = io.CopyN(io.Discard, rest, size-int64(h.Length()))
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return err == nil && h.Matches(sum.Sum32()), err
}

// holdsRecord reports whether a whole record with a good checksum starts in a range of positions.
// A record past the tail links to the last one before the tail, which starts at last, or to a later one.
func (s scrap) holdsRecord(from, to, last uint64) (bool, error) {
	// Payloads can be made to look like headers. Past this much checking, what looks like a record counts as one.
	budget := int64(to-from) + 2*record.MaxPayload
	in := bufio.NewReaderSize(io.NewSectionReader(s, int64(from), int64(to-from)+record.HeaderSize), windowSize)
	var h record.Header
	for pos := from; pos < to; pos += record.HeaderSize {
		if _, err := io.ReadFull(in, h[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			break
		} else if err != nil {
			return false, err
		}
		linked := last <= h.Prev() && h.Prev() < pos && h.Prev()%record.HeaderSize == 0
		if !linked || h.Length() > record.MaxPayload || h == (record.Header{}) {
			continue
		}
		const costOfALook = 4096 // in bytes that could be checked meanwhile
		if budget -= int64(h.Length()) + costOfALook; budget < 0 {
			return true, nil
		}
		if whole, err := s.isWhole(pos, &h); whole || err != nil {
			return whole, err
		}
	}
	return false, nil
}
