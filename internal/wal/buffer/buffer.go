// Package buffer is the concurrent part of a log: many appenders copy records
// into one ring, and whoever needs to writes it out.
//
// An append goes like this, and models/wal.pml checks that it cannot deadlock:
//
//  1. Take an insertion lock. Its progress is 0, for "somewhere".
//  2. Reserve a range, and learn the start of the record before it.
//  3. Copy. Before any wait, for room or for the link, publish the position
//     below which this appender has nothing more to write.
//  4. Release the lock.
//
// A writer waits for the insertion locks to pass its target, and only then takes
// the write lock, so nobody waits for an appender while holding that. The lowest
// unfinished record can therefore always get its room.
package buffer

import (
	"math"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/lwlock"
)

// A Sink stores what leaves the ring. Write and Sync are called one at a time.
type Sink interface {
	// Write stores data at a position, just after the last or at the start of the next segment.
	Write(pos uint64, data []byte) error
	// Sync makes all that was written durable. upTo is the end of a record.
	Sync(upTo uint64) error
	// Span announces a record that crosses into another segment, before Write gets there.
	Span(start, end uint64)
}

// The default sizes. The ring stays in a core's own caches.
const (
	DefaultRing    = 1 << 20
	DefaultSegment = 16 << 20
)

// A Config is a Buffer's fixed settings. Sizes are powers of two.
type Config struct {
	Way         Way
	Locks       int
	RingSize    int
	SegmentSize uint64
	// Narrow hands links over with 32-bit operations, as is done anyway where 64-bit ones are emulated.
	Narrow bool
}

// A Buffer is the ring and its locks.
type Buffer struct {
	// These are read by every append, and seldom change.
	Config
	sink   Sink
	ring   []byte
	slots  []slot
	routes route.Table
	links  linkTable
	failed atomic.Pointer[error]
	full   atomic.Bool // nearly

	_         raw.Pad
	reserved  reservation
	_         raw.Pad
	written   atomics.Uint64 // the ring is free below written+RingSize
	_         raw.Pad
	flushed   atomics.Uint64
	_         raw.Pad
	writer    lwlock.Lock
	turnstile lwlock.Lock
	_         raw.Pad
}

type slotState struct {
	lock lwlock.Lock
	// progress is 0, a position, a position|midRecord, or idle.
	progress atomics.Uint64
	start    atomics.Uint64 // of the record, while progress has midRecord
}

// A slot is one insertion lock.
type slot struct {
	_ [raw.LinePad - unsafe.Sizeof(slotState{})]byte
	slotState
}

const (
	midRecord = 1                   // positions are aligned, so the bit is free
	idle      = math.MaxUint64 &^ 1 // the holder is not inserting
)

// New returns a Buffer whose next record starts at end, and follows the one at last.
func New(c Config, sink Sink, end, last uint64) *Buffer {
	c.Narrow = c.Narrow || !native64
	b := &Buffer{
		Config: c, sink: sink, ring: make([]byte, c.RingSize),
		slots: make([]slot, c.Locks+1)[:c.Locks], routes: route.New(c.Locks), // the spare slot pads the last
	}
	if c.Way == Table {
		b.links = newLinkTable(c.Locks, c.Narrow)
	}
	b.written.Store(end)
	b.flushed.Store(end)
	b.restart(end, last)
	return b
}

// Err returns the error that ended the Buffer's life, if one has.
func (b *Buffer) Err() error {
	if err := b.failed.Load(); err != nil {
		return *err
	}
	return nil
}

// Fail makes err the result of every waiting and later call, unless there is one already.
func (b *Buffer) Fail(err error) error {
	b.failed.CompareAndSwap(nil, &err)
	return b.Err()
}

func (b *Buffer) lockSlot() *slot {
	const tries = 4
	mine := b.routes.Mine()
	s := &b.slots[mine.Load()]
	if s.lock.TryLock() {
		return s
	}
	for first, n := rand.IntN(len(b.slots)), 0; n < min(tries, len(b.slots)); n++ {
		if i := (first + n) % len(b.slots); b.slots[i].lock.TryLock() {
			mine.Store(uint32(i))
			return &b.slots[i]
		}
	}
	s.lock.Lock()
	return s
}

// An insertion is one append that holds its lock and its range.
type insertion struct {
	*Buffer
	*slot
	from, to  uint64
	published bool
}

// Append adds a record of at most record.MaxPayload bytes, and returns its end.
func (b *Buffer) Append(payload []byte) (end uint64, err error) {
	sum := record.Sum(0, payload)
	// Wait for room before reserving, where possible. Appenders that sleep with a
	// range reserved hold up the next write in turn, and the convoy never ends.
	half := uint64(len(b.ring)) / 2
	if b.full.Load() {
		b.waitForRoom()
	}
	in := insertion{Buffer: b, slot: b.lockSlot()}
	if err = b.Err(); err == nil {
		err = in.insert(payload, sum)
	}
	if in.published {
		in.lock.UnlockClearVar(&in.progress, 0)
	} else {
		in.lock.Unlock()
	}
	// Writing each half of the ring as it fills leaves the other half to the rest.
	if edge := b.halfway(in.to); err == nil && edge > in.from {
		err = b.Write(edge)
	} else if in.to > b.written.Load()+half+half*3/4 {
		b.full.Store(true)
	}
	if err != nil {
		return 0, err
	}
	return in.to, nil
}

// waitForRoom lets one appender at a time wait for the write lock. Its release wakes
// all who wait for it, and thousands would only find the ring full again.
func (b *Buffer) waitForRoom() {
	b.turnstile.Lock()
	defer b.turnstile.Unlock()
	if b.full.Load() {
		_ = b.Write(b.halfway(b.End())) // an error is kept
		b.full.Store(false)
	}
}

func (in *insertion) insert(payload []byte, sum uint32) error {
	prev, err := in.reserve(record.Size(uint32(len(payload))))
	if err != nil {
		return err
	}
	if in.from^(in.to-1) >= in.SegmentSize {
		in.sink.Span(in.from, in.to)
	}
	if dst, size := in.at(in.from), in.to-in.from; size <= uint64(len(dst)) && in.to+record.HeaderSize-in.written.Load() <= uint64(len(in.ring)) {
		// The usual case: there is room, in one piece.
		*(*[record.HeaderSize]byte)(dst[size-record.HeaderSize:]) = [record.HeaderSize]byte{} // the padding
		(*record.Header)(dst).Fill(prev, uint32(len(payload)), sum)
		copy(dst[record.HeaderSize:], payload)
	} else if err := in.copyInPieces(payload, prev, sum); err != nil {
		return err
	}
	if in.Way == Header && !in.fitsWithLink() {
		return in.leaveLink(in.to)
	}
	return nil
}

func (in *insertion) copyInPieces(payload []byte, prev uint64, sum uint32) error {
	if err := in.room(in.from, in.from+record.HeaderSize); err != nil {
		return err
	}
	(*record.Header)(in.at(in.from)).Fill(prev, uint32(len(payload)), sum)
	for pos := in.from + record.HeaderSize; pos < in.to; {
		piece := in.at(pos)
		piece = piece[:min(uint64(len(piece)), in.to-pos, uint64(len(in.ring))/2)]
		if err := in.room(pos, pos+uint64(len(piece))); err != nil {
			return err
		}
		n := copy(piece, payload)
		clear(piece[n:])
		payload, pos = payload[n:], pos+uint64(len(piece))
	}
	return nil
}

// at returns the ring from a position to the ring's end.
func (b *Buffer) at(pos uint64) []byte { return b.ring[(pos+skew)&uint64(len(b.ring)-1):] }

// A segment's records follow its header. The ring is shifted by as much, so that
// its halves are aligned in the file, where the OS can cache them in large pieces.
const skew = record.SegmentHeaderSize

// halfway returns the last position up to pos that is at the ring's start or middle.
func (b *Buffer) halfway(pos uint64) uint64 {
	return max(skew, (pos+skew)&^uint64(len(b.ring)/2-1)) - skew
}

// publish says that this insertion has nothing more to write below done.
func (in *insertion) publish(done uint64) {
	if done != in.from {
		in.start.Store(in.from)
		done |= midRecord
	}
	in.lock.UpdateVar(&in.progress, done)
	in.published = true
}

// room waits until the ring is free below need, which is at most a ring past done.
func (in *insertion) room(done, need uint64) error {
	if need-in.written.Load() <= uint64(len(in.ring)) {
		return nil
	}
	return in.makeRoom(done, need)
}

func (in *insertion) makeRoom(done, need uint64) error {
	in.publish(done)
	return in.Write(need - uint64(len(in.ring)))
}
