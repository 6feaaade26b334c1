package store

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spinwright/spinwright/internal/wal/record"
)

// A Reader reads records in order.
type Reader struct {
	// The record that Next found. End is also where the next is looked for.
	Start, Prev, End uint64
	Payload          []byte

	files   *Files
	limit   uint64
	linked  bool // Start is the link that the next record must have
	discard bool // check long payloads without keeping them

	// A Reader of one record reads little ahead, and shares the open files.
	single bool

	file   File
	base   uint64
	first  uint64 // from the open segment's header
	window []byte
	at     uint64 // the window's position
	header record.Header
}

const (
	windowSize = 64 << 10
	// The first read of a single record, whose length is not known yet. Copying it costs a tenth of the system call.
	singleWindow = 512
)

// NewReader reads the records that start at from, and below limit.
func (f *Files) NewReader(from, limit uint64) *Reader {
	return &Reader{files: f, End: from, limit: limit}
}

// Extend raises the limit.
func (r *Reader) Extend(limit uint64) { r.limit = limit }

// Close releases the open segment.
func (r *Reader) Close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

func (r *Reader) damageAt(pos uint64, format string, a uint64) error {
	return &damage{r.files.path(r.files.base(pos)), r.files.offset(pos), fmt.Sprintf(format, a)}
}

// firstIn opens a segment, and returns the first record that starts in or after it.
func (r *Reader) firstIn(base uint64) (uint64, error) {
	if r.file != nil && r.base == base {
		return r.first, nil
	}
	r.Close()
	f, b, err := r.files.openOurs(base)
	if err != nil {
		return 0, err
	}
	r.file, r.base, r.first = f, base, b.first
	return b.first, nil
}

// peek returns between 1 and n bytes at pos.
func (r *Reader) peek(pos uint64, n int) ([]byte, error) {
	if pos < r.at || pos >= r.at+uint64(len(r.window)) {
		if err := r.fill(pos, n); err != nil {
			return nil, err
		}
	}
	data := r.window[pos-r.at:]
	return data[:min(n, len(data))], nil
}

// fill moves the window to pos, where n bytes are wanted.
func (r *Reader) fill(pos uint64, n int) error {
	base, size := r.files.base(pos), uint64(windowSize)
	if r.single {
		size = min(size, max(singleWindow, uint64(n)+record.HeaderSize)) // with the padding
	}
	size = min(size, base+r.files.segmentSize-pos, r.limit-pos) // what is past the limit may still change
	r.window = slices.Grow(r.window[:0], int(size))
	got, err := r.readSegment(base, r.window[:size], r.files.offset(pos))
	r.window, r.at = r.window[:got], pos
	if pos+size == r.limit || uint64(got) < size {
		r.Close() // a follower may now be idle for long, and must not keep a deleted segment's space
	}
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if got == 0 {
		return r.damageAt(pos, "the segment is cut short at position %d", pos)
	}
	return nil
}

func (r *Reader) readSegment(base uint64, into []byte, offset int64) (int, error) {
	if r.single {
		return r.files.readShared(base, into, offset)
	}
	if _, err := r.firstIn(base); err != nil {
		return 0, err
	}
	return r.file.ReadAt(into, offset)
}

// each calls f with the pieces of n bytes at pos.
func (r *Reader) each(pos uint64, n int, f func([]byte)) error {
	for n > 0 {
		piece, err := r.peek(pos, n)
		if err != nil {
			return err
		}
		f(piece)
		pos, n = pos+uint64(len(piece)), n-len(piece)
	}
	return nil
}

func (r *Reader) read(pos uint64, into []byte) error {
	return r.each(pos, len(into), func(piece []byte) { into = into[copy(into, piece):] })
}

// Next moves to the next record. It returns io.EOF at the limit.
func (r *Reader) Next() error {
	h := &r.header
	for r.End = r.files.gaps().skip(r.End); r.End < r.limit; r.End = r.files.gaps().skip(r.End) {
		pos := r.End
		if err := r.read(pos, h[:]); err != nil {
			return err
		}
		if h.Prev() >= pos || r.linked && h.Prev() != r.Start {
			return r.damageAt(pos, "the record at position %d has a wrong link", pos)
		}
		if h.Length() == record.SwitchMark && h.Matches(0) {
			r.End = r.files.base(pos) + r.files.segmentSize
			continue
		}
		if h.Length() > record.MaxPayload || pos+record.Size(h.Length()) > r.limit {
			return r.damageAt(pos, "the record at position %d has an impossible length", pos)
		}
		if err := r.payload(pos); err != nil {
			return err
		}
		r.Start, r.Prev, r.End, r.linked = pos, h.Prev(), pos+record.Size(h.Length()), true
		return nil
	}
	return io.EOF
}

// payload checks a long record before it allocates for it, since its length may be the damage.
func (r *Reader) payload(pos uint64) error {
	if long := int(r.header.Length()) > max(windowSize, cap(r.Payload)); long {
		err := r.checkPayload(pos, false)
		if err != nil || r.discard {
			return err
		}
	}
	return r.checkPayload(pos, true)
}

// checkPayload reads the payload of the record at pos, into r.Payload if keep is set.
func (r *Reader) checkPayload(pos uint64, keep bool) error {
	n, from := int(r.header.Length()), pos+record.HeaderSize
	r.Payload = r.Payload[:0]
	if keep {
		r.Payload = slices.Grow(r.Payload, n)
	}
	var sum uint32
	err := r.each(from, n, func(piece []byte) {
		sum = record.Sum(sum, piece)
		if keep {
			r.Payload = append(r.Payload, piece...)
		}
	})
	if err != nil {
		return err
	}
	var padding [record.HeaderSize]byte
	if err := r.read(from+uint64(n), padding[:-n&(record.HeaderSize-1)]); err != nil {
		return err
	}
	if !r.header.Matches(sum) || padding != [record.HeaderSize]byte{} {
		return r.damageAt(pos, "the record at position %d has a wrong checksum", pos)
	}
	return nil
}

// InsideRecord reports whether pos is certainly not where a record starts, by
// reading from the first record of its segment.
func (f *Files) InsideRecord(pos, limit uint64) bool {
	r := f.NewReader(0, limit)
	defer r.Close()
	var err error
	r.End, err = r.firstIn(f.base(pos))
	r.discard = true
	for err == nil && r.End < pos {
		err = r.Next()
	}
	return r.End > pos
}
