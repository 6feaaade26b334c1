package shm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync/atomic"
	"unsafe"
)

// A region's file, in version 2. The header and the directory are little-endian.
// Words that change are in the machine's own order.
//
//	0      128            256                 4608      8192
//	+------+--------------+-------------------+---------+-------+--------+-------+--------+--
//	|header| highest slot | used[0], used[1]… | journal | entry | object | entry | object | …
//	+------+--------------+-------------------+---------+-------+--------+-------+--------+--
//
//	header   0          8         12           16          24   32      60
//	         | SPWL-SHM | version | 0x01020304 | file size | ID | ready | CRC-32 |
//
//	journal  0         4         8        16
//	         | changes | pending | offset | an entry, from its CRC-32 on |    see directory.go
//
//	entry    0      4        8      16     17            20          128
//	         | kind | CRC-32 | size | kind | name length | name …    |
//
// An object is padded to 128 bytes. Uint64 and Bytes are just their data. Free space is an object with no name.
//
//	Mutex    0           4   16
//	         | lock word | … | turns |                  see lockword.go and turn.go
//
//	RWMutex  0           4          8         12        16      128
//	         | lock word | draining | entered | visited | turns | a count for each slot … |
//
//	queue    4          8          12       16         20          24     128    256        384
//	         | S asleep | R asleep | sender | receiver | announced | told | sent | received | ring … |    see ends.go
//
//	frame    | length, with bit 30 for first and 31 for last | data, padded to 4 |
//
//	break    | bit 29, and the high half of the sender's word |
//
// The kernel's lock on byte 0 guards the directory, and that on byte n says that the owner of
// slot n lives. A shared lock on an entry and its object says that they are in use.
//
// Version 1 has no journal, free space, turns or breaks, and keeps both ends' states in a queue's first word.
const (
	magic     = "SPWL-SHM"
	version   = 2
	byteOrder = 0x01020304

	// MaxAttached is how many Regions can have one file open at a time, in all processes together.
	MaxAttached = 1024
	// MaxName is the limit on an object's name, in bytes.
	MaxName = 108

	align      = 128 // of entries and objects
	headerSize = 64
	journalAt  = 4608
	firstEntry = 8192
	maxSize    = 1 << 40
)

// A header is the part of a region that never changes once it is ready.
type header struct {
	version uint32 // which an upgrade does change
	size    uint64 // of the file
	id      uint64
	ready   bool // all its space is allocated
}

func (h header) encode() []byte {
	out := binary.LittleEndian.AppendUint32([]byte(magic), h.version)
	out = binary.NativeEndian.AppendUint32(out, byteOrder)
	out = binary.LittleEndian.AppendUint64(out, h.size)
	out = binary.LittleEndian.AppendUint64(out, h.id)
	out = append(out, make([]byte, headerSize-4-len(out))...)
	if h.ready {
		out[32] = 1
	}
	return binary.LittleEndian.AppendUint32(out, crc32.ChecksumIEEE(out))
}

func parseHeader(data []byte, fileSize int64) (header, error) {
	n := min(len(data), len(magic))
	switch {
	case string(data[:n]) != magic[:n]:
		return header{}, errors.New("not a Spinwright region")
	case len(data) < headerSize:
		return header{}, errors.New("the region is truncated: its header is cut short")
	}
	v := binary.LittleEndian.Uint32(data[8:])
	if v > version {
		return header{}, fmt.Errorf("the region has layout version %d, which is newer than the %d that this Spinwright reads, or is damaged", v, version)
	}
	h := header{v, binary.LittleEndian.Uint64(data[16:]), binary.LittleEndian.Uint64(data[24:]), data[32] == 1}
	switch {
	case binary.NativeEndian.Uint32(data[12:]) == 0x04030201:
		return header{}, errors.New("the region was made on a machine with another byte order")
	case v == 0 || string(h.encode()) != string(data[:headerSize]) || h.size <= firstEntry || h.size%align != 0 || h.size > maxSize+firstEntry:
		return header{}, errors.New("the region's header is damaged")
	case h.ready && uint64(fileSize) < h.size:
		return header{}, fmt.Errorf("the region is truncated: it has %d of its %d bytes", fileSize, h.size)
	}
	return h, nil
}

// A slotTable follows the header. Each open Region has a slot, from 1 to
// MaxAttached, and holds the kernel's lock on the byte of the file with that number.
type slotTable struct {
	highest atomic.Uint32 // the highest slot ever taken
	_       [align - 4]byte
	// used marks the slots that may own something. Index 0 is not a slot.
	used [MaxAttached + 1]atomic.Uint32
}

type kind uint32

const (
	kindNone kind = iota // the end of the directory
	kindMutex
	kindRWMutex
	kindUint64
	kindBytes
	kindQueue
	kindFree
)

var kindNames = [...]string{"", "Mutex", "RWMutex", "Uint64", "Bytes", "queue", ""}

// An entry comes just before its object. Its kind is stored last. Without one, an entry
// that is not whole is the work of a creator of version 1 that died, and not damage.
type entry struct {
	kind atomic.Uint32
	rest [align - 4]byte // checksum, size, the name's length, and the name
}

// An object is a validated entry, copied out of reach of other processes.
type object struct {
	name   string
	kind   kind
	size   uint64 // as the user gave it
	offset int
}

// footprint returns the bytes that o takes, or false if its size is impossible.
func (o object) footprint() (n uint64, ok bool) {
	switch o.kind {
	case kindMutex, kindUint64:
		n, ok = align, o.size == 0
	case kindRWMutex:
		n, ok = uint64(unsafe.Sizeof(sharedRW{})), o.size == 0
	case kindBytes:
		n, ok = o.size, o.size <= maxSize
	case kindFree:
		n, ok = o.size, o.size <= maxSize && o.size%align == 0
	case kindQueue:
		n, ok = uint64(unsafe.Sizeof(sharedQueue{}))+ringSize(o.size), o.size >= 1 && o.size <= maxRing
	}
	return roundUp(n), ok
}

// A span is a range of offsets in the file.
type span struct{ start, end int }

func (s span) len() int { return s.end - s.start }

// extent is that of o and its entry.
func (o object) extent() span {
	n, _ := o.footprint() // it was checked when o was read
	return span{o.offset - align, o.offset + int(n)}
}

func roundUp(n uint64) uint64 { return (n + align - 1) &^ (align - 1) }

func (o object) encode() (rest [align - 4]byte) {
	binary.LittleEndian.PutUint64(rest[4:], o.size)
	rest[12], rest[13] = byte(o.kind), byte(len(o.name))
	copy(rest[16:], o.name)
	binary.LittleEndian.PutUint32(rest[:], crc32.ChecksumIEEE(rest[4:]))
	return rest
}

func decodeEntry(rest [align - 4]byte) object {
	return object{name: string(rest[16:][:min(rest[13], MaxName)]), kind: kind(rest[12]), size: binary.LittleEndian.Uint64(rest[4:])}
}

// view returns the T at an offset, which must be in the mapping.
func view[T any](mem []byte, offset int) *T {
	return (*T)(unsafe.Pointer(&mem[offset:][:unsafe.Sizeof(*new(T))][0]))
}

// parseEntry returns the object whose entry is at offset, and where the next
// entry is. At the end of the directory the object's kind is kindNone.
func parseEntry(mem []byte, offset int) (o object, next int, err error) {
	if offset+align > len(mem) {
		return o, offset, nil
	}
	e := view[entry](mem, offset)
	committed := kind(e.kind.Load())
	rest := e.rest
	o = decodeEntry(rest)
	o.offset = offset + align
	n, ok := o.footprint()
	ok = ok && o.encode() == rest && n <= uint64(len(mem)-o.offset)
	if !ok && committed == kindNone {
		return object{}, offset, nil
	}
	if !ok || (committed != kindNone && committed != o.kind) {
		return object{}, offset, fmt.Errorf("the region is damaged: bad directory entry at offset %d", offset)
	}
	return o, o.offset + int(n), nil
}
