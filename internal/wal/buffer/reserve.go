package buffer

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/wal/record"
	"github.com/spinwright/spinwright/tas"
)

// A Way is how appenders reserve space and learn their links. The first four are
// in the order of knobs.Reservations, and write identical records.
type Way int

// The ways.
const (
	Spinlock Way = iota // a lock round the end and the last start
	Header              // fetch-add; the link is left in the next record's header
	Table               // fetch-add; the link is left in a hash table
	CAS128              // one compare-and-swap on both
	NoLink              // fetch-add alone. Its records are not valid: it is probe's ceiling.
)

// A reservation is the end of the log. Each Way uses some of the fields.
type reservation struct {
	end  atomics.Uint64
	last uint64
	lock tas.Lock
	both atomics.Uint128 // end, last
}

// End returns where the next record will start.
func (b *Buffer) End() uint64 {
	if b.Way == CAS128 {
		end, _ := b.reserved.both.Load()
		return end
	}
	return b.reserved.end.Load()
}

// reserve sets the insertion's range, and returns the start of the record before it.
func (in *insertion) reserve(size uint64) (prev uint64, err error) {
	r := &in.reserved
	switch in.Way {
	case Spinlock:
		r.lock.Lock()
		in.from = r.end.Load()
		prev, r.last = r.last, in.from
		r.end.StoreRelease(in.from + size)
		r.lock.Unlock()
	case CAS128:
		for in.from, prev = r.both.Load(); !r.both.CompareAndSwap(in.from, prev, in.from+size, in.from); {
			in.from, prev = r.both.Load()
		}
	default:
		in.from = r.end.FetchAdd(size)
	}
	switch in.to = in.from + size; in.Way {
	case Header:
		return in.linkByHeader()
	case Table:
		return in.linkByTable()
	}
	return prev, nil
}

// pause is one wait for a neighbour.
func (in *insertion) pause(b *delay.Backoff) error {
	if !in.published {
		in.publish(in.from)
	}
	b.Wait()
	return in.Err()
}

// linkByTable does both halves in one loop: an appender that waited for a free
// slot before it took its own link could be waiting for itself.
func (in *insertion) linkByTable() (prev uint64, err error) {
	var left, taken bool
	for b := (delay.Backoff{}); err == nil; err = in.pause(&b) {
		left = left || in.links.leave(in.to, in.from)
		if !taken {
			prev, taken = in.links.take(in.from)
		}
		if left && taken {
			break
		}
	}
	return prev, err
}

// fitsWithLink reports whether the next header can be in the ring before any of this record is.
func (in *insertion) fitsWithLink() bool {
	return in.to+record.HeaderSize-in.from <= uint64(len(in.ring))
}

func (in *insertion) linkByHeader() (prev uint64, err error) {
	if in.fitsWithLink() {
		err = in.leaveLink(in.from)
	} else {
		err = in.room(in.from, in.from+record.HeaderSize) // until then, our header holds an older lap
	}
	for b := (delay.Backoff{}); err == nil; err = in.pause(&b) {
		if prev, ok := in.loadLink(in.from); ok {
			return prev, nil
		}
	}
	return 0, err
}

func (in *insertion) leaveLink(done uint64) error {
	err := in.room(done, in.to+record.HeaderSize)
	if err == nil {
		in.storeLink(in.to, in.from)
	}
	return err
}

// A link in the ring has this bit set, so its low half is never zero: not for
// the first record, and not at a multiple of 4 GiB.
const linkPresent = 1

func (b *Buffer) storeLink(pos, prev uint64) {
	p := unsafe.Pointer(&b.at(pos)[0])
	if !b.Narrow {
		atomic.StoreUint64((*uint64)(p), prev|linkPresent)
		return
	}
	halves := (*[2]atomic.Uint32)(p)
	halves[1].Store(uint32(prev >> 32))
	halves[0].Store(uint32(prev) | linkPresent) // last: it says that the link is complete
}

func (b *Buffer) loadLink(pos uint64) (prev uint64, ok bool) {
	p := unsafe.Pointer(&b.at(pos)[0])
	if !b.Narrow {
		prev = atomic.LoadUint64((*uint64)(p))
	} else if halves := (*[2]atomic.Uint32)(p); halves[0].Load() != 0 {
		prev = uint64(halves[1].Load())<<32 | uint64(halves[0].Load())
	}
	return prev &^ linkPresent, prev != 0
}

// The rest needs every insertion lock.

// restart makes the next record start at end, and link to last.
func (b *Buffer) restart(end, last uint64) {
	switch b.reserved.last = last; b.Way {
	case Header:
		b.storeLink(end, last)
	case Table:
		b.links.leave(end, last)
	}
	b.reserved.both.Store(end, last)
	b.reserved.end.Store(end)
}

// last returns the start of the last record.
func (b *Buffer) last() (start uint64) {
	switch end := b.End(); b.Way {
	case Header:
		start, _ = b.loadLink(end)
	case Table:
		start, _ = b.links.take(end)
		b.links.leave(end, start)
	case CAS128:
		_, start = b.reserved.both.Load()
	default:
		start = b.reserved.last
	}
	return start
}

// forgetLink removes the link that was left for a record at end.
func (b *Buffer) forgetLink(end uint64) {
	switch b.Way {
	case Header:
		clear(b.at(end)[:record.HeaderSize])
	case Table:
		b.links.take(end)
	}
}
