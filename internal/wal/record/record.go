// Package record is the layout of one record in a log. Integers are little-endian.
//
//	0                       8        12        16
//	+-----------------------+--------+---------+-----------+----------------+
//	| start of the previous | length | CRC-32C | payload … | zeros, to 16n  |
//	+-----------------------+--------+---------+-----------+----------------+
//
// The checksum covers the payload, and then bytes 0 to 11.
package record

import (
	"encoding/binary"
	"hash/crc32"
)

const (
	// HeaderSize is also the alignment of records, so a header is never split by
	// the end of a segment or of the ring.
	HeaderSize = 16
	// SegmentHeaderSize is what comes before the records in a file.
	SegmentHeaderSize = 64
	// MaxPayload is the limit on a record's length.
	MaxPayload = 64 << 20
	// SwitchMark is the length which says that the rest of the segment is unused.
	SwitchMark = 1<<32 - 1
)

// Table is that of CRC-32C.
var Table = crc32.MakeTable(crc32.Castagnoli)

// Sum continues a CRC-32C.
func Sum(crc uint32, data []byte) uint32 { return crc32.Update(crc, Table, data) }

// Size returns the space that a record takes.
func Size(length uint32) uint64 {
	return (uint64(length) + 2*HeaderSize - 1) &^ (HeaderSize - 1)
}

// A Header is the link, the length, and a checksum of the payload and then of those two.
type Header [HeaderSize]byte

// Fill writes h, given the payload's Sum.
func (h *Header) Fill(prev uint64, length, payloadSum uint32) {
	binary.LittleEndian.PutUint64(h[:], prev)
	binary.LittleEndian.PutUint32(h[8:], length)
	binary.LittleEndian.PutUint32(h[12:], Sum(payloadSum, h[:12]))
}

// Prev returns the start of the record before.
func (h *Header) Prev() uint64 { return binary.LittleEndian.Uint64(h[:]) }

// Length returns the payload's length, or SwitchMark.
func (h *Header) Length() uint32 { return binary.LittleEndian.Uint32(h[8:]) }

// Matches reports whether the checksum is right for a payload with this Sum.
func (h *Header) Matches(payloadSum uint32) bool {
	return binary.LittleEndian.Uint32(h[12:]) == Sum(payloadSum, h[:12])
}
