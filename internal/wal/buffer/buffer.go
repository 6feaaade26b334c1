// Package buffer is the concurrent part of a log: many appenders copy records
// into one ring, and whoever needs to writes it out.
//
// An append goes like this:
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
//
// Syncing has a lock of its own, so the ring is written out while the disk works.
// The order of the locks is: sync, insertion, write.
package buffer

import (
	"errors"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/stuck"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/lwlock"
)

// A Sink stores what leaves the ring. Calls of Write come one at a time, and so
// do those of Sync, but the two overlap.
type Sink interface {
	// Write stores data at a position, just after the last or at the start of the next segment.
	Write(pos uint64, data []byte) error
	// Sync makes what was written below upTo durable. upTo is the end of a record.
	Sync(upTo uint64) error
	// Crossing announces a record that crosses into another segment, before Write gets there.
	Crossing(start, end uint64)
}

// ErrClosed is the result of every call after Close.
var ErrClosed = errors.New("wal: the log is closed")

// The default sizes. The ring stays in a core's own caches.
const (
	DefaultRing    = 1 << 20
	DefaultSegment = 16 << 20
)

// A Config is a Buffer's fixed settings. Sizes are powers of two.
type Config struct {
	Reservation Reservation
	Locks       int
	RingSize    int
	SegmentSize uint64
	// Links32 hands links over with 32-bit operations, as is done anyway where 64-bit ones are emulated.
	Links32 bool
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
	reserved  tail
	_         raw.Pad
	written   atomics.Uint64 // the ring is free below written+RingSize
	_         raw.Pad
	flushed   atomics.Uint64
	followers followers
	_         raw.Pad
	syncer    lwlock.Lock
	group     group
	deputy    deputy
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
	c.Links32 = c.Links32 || !native64
	b := &Buffer{
		Config: c, sink: sink, ring: make([]byte, c.RingSize),
		slots: make([]slot, c.Locks+1)[:c.Locks], routes: route.New(c.Locks), // the spare slot pads the last
	}
	if c.Reservation == Table {
		b.links = newLinkTable(c.Locks, c.Links32)
	}
	b.followers.bubbled = clock.Bubbled()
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
	b.followers.wake()
	return b.Err()
}

func (b *Buffer) lockSlot() *slot {
	const tries = 4
	mine := b.routes.Mine()
	s := &b.slots[mine.Load()]
	if s.lock.TryLock() {
		return s
	}
	first := rand.IntN(len(b.slots))
	for n := range min(tries, len(b.slots)) {
		i := (first + n) % len(b.slots)
		if b.slots[i].lock.TryLock() {
			mine.Store(uint32(i))
			return &b.slots[i]
		}
	}
	stuck.LockExempt(&s.lock)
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
// After ErrClosed the record is not in the log.
func (b *Buffer) Append(payload []byte) (end uint64, err error) {
	sum := record.Sum(0, payload)
	// Wait for room before reserving, where possible. Appenders that sleep with a
	// range reserved hold up the next write in turn, and the convoy never ends.
	if b.full.Load() {
		b.waitWhileFull()
	}
	in := insertion{Buffer: b, slot: b.lockSlot()}
	err = b.Err()
	if err == nil {
		err = in.insert(payload, sum)
	}
	if in.published {
		in.lock.UnlockClearVar(&in.progress, 0)
	} else {
		in.lock.Unlock()
	}
	// Writing each half of the ring as it fills leaves the other half to the rest.
	boundary := b.halfBoundary(in.to)
	nearlyFull := uint64(len(b.ring)) / 8 * 7
	if err == nil && boundary > in.from {
		err = b.Write(boundary)
		if errors.Is(err, ErrClosed) {
			err = nil // Close waited for our insertion lock, and so has flushed the record
		}
	} else if in.to > b.written.Load()+nearlyFull {
		b.full.Store(true)
	}
	if err != nil {
		return 0, err
	}
	return in.to, nil
}

// waitWhileFull lets one appender at a time wait for the write lock. Its release wakes
// all who wait for it, and thousands would only find the ring full again.
func (b *Buffer) waitWhileFull() {
	stuck.LockExempt(&b.turnstile)
	defer b.turnstile.Unlock()
	if b.full.Load() {
		_ = b.Write(b.halfBoundary(b.End())) // an error is kept
		b.full.Store(false)
	}
}

func (in *insertion) insert(payload []byte, sum uint32) error {
	prev, err := in.reserve(record.Size(uint32(len(payload))))
	if err != nil {
		return err
	}
	if crosses := in.from^(in.to-1) >= in.SegmentSize; crosses {
		in.sink.Crossing(in.from, in.to)
	}
	dst, size := in.at(in.from), in.to-in.from
	inOnePiece := size <= uint64(len(dst))
	hasSpace := in.to+record.HeaderSize-in.written.Load() <= uint64(len(in.ring)) // with the next record's link
	if inOnePiece && hasSpace {
		*(*[record.HeaderSize]byte)(dst[size-record.HeaderSize:]) = [record.HeaderSize]byte{} // the padding
		(*record.Header)(dst).Fill(prev, uint32(len(payload)), sum)
		raw.Copy(dst[record.HeaderSize:], payload)
	} else if err := in.copyInPieces(payload, prev, sum); err != nil {
		return err
	}
	if in.Reservation == Header && !in.fitsWithLink() {
		return in.putLink(in.to)
	}
	return nil
}

func (in *insertion) copyInPieces(payload []byte, prev uint64, sum uint32) error {
	if err := in.needSpace(in.from, in.from+record.HeaderSize); err != nil {
		return err
	}
	(*record.Header)(in.at(in.from)).Fill(prev, uint32(len(payload)), sum)
	for pos := in.from + record.HeaderSize; pos < in.to; {
		piece := in.at(pos)
		piece = piece[:min(uint64(len(piece)), in.to-pos, uint64(len(in.ring))/2)]
		if err := in.needSpace(pos, pos+uint64(len(piece))); err != nil {
			return err
		}
		n := raw.Copy(piece, payload)
		clear(piece[n:])
		payload, pos = payload[n:], pos+uint64(len(piece))
	}
	return nil
}

// at returns the ring from a position to the ring's end.
func (b *Buffer) at(pos uint64) []byte { return b.ring[(pos+ringShift)&uint64(len(b.ring)-1):] }

// A segment's records follow its header. The ring is shifted by as much, so that
// its halves are aligned in the file, where the OS can cache them in large pieces.
const ringShift = record.SegmentHeaderSize

// halfBoundary returns the last position up to pos that is at the ring's start or middle.
func (b *Buffer) halfBoundary(pos uint64) uint64 {
	return max(ringShift, (pos+ringShift)&^uint64(len(b.ring)/2-1)) - ringShift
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

// needSpace waits until the ring is free below need, which is at most a ring past done.
func (in *insertion) needSpace(done, need uint64) error {
	if need-in.written.Load() <= uint64(len(in.ring)) {
		return nil
	}
	return in.makeSpace(done, need)
}

func (in *insertion) makeSpace(done, need uint64) error {
	in.publish(done)
	return in.Write(need - uint64(len(in.ring)))
}
