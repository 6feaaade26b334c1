package buffer

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/atomics"
	"github.com/spinwright/spinwright/delay"
	"github.com/spinwright/spinwright/internal/wait/latch"
	"github.com/spinwright/spinwright/internal/wait/spin"
	"github.com/spinwright/spinwright/internal/wal/record"
)

// A Reservation is how appenders reserve space and learn their links. All but
// NoLink write identical records.
type Reservation int

// The reservations.
const (
	Spinlock Reservation = iota // a lock round the end and the last start
	Header                      // fetch-add; the link is left in the next record's header
	Table                       // fetch-add; the link is left in a hash table
	CAS128                      // one compare-and-swap on both
	NoLink                      // fetch-add alone. Its records are not valid: it is probe's ceiling.
)

var reservations = map[string]Reservation{"spinlock": Spinlock, "header": Header, "table": Table, "cas128": CAS128}

// ParseReservation takes a value of the wal.reserve setting.
func ParseReservation(name string) (r Reservation, ok bool) {
	r, ok = reservations[name]
	return r, ok
}

// A tail is the end of the log. Each Reservation uses some of the fields.
type tail struct {
	end  atomics.Uint64
	last uint64
	lock latch.Latch
	both atomics.Uint128 // end, last
}

// An appender holds its insertion lock while it waits for the tail's.
var tailKind = latch.Kind{Role: spin.Nested}

// End returns where the next record will start.
func (b *Buffer) End() uint64 {
	if b.Reservation == CAS128 {
		end, _ := b.reserved.both.Load()
		return end
	}
	return b.reserved.end.Load()
}

// reserve sets the insertion's range, and returns the start of the record before it.
func (in *insertion) reserve(size uint64) (prev uint64, err error) {
	r := &in.reserved
	switch in.Reservation {
	case Spinlock:
		r.lock.Lock(&tailKind)
		in.from = r.end.Load()
		prev, r.last = r.last, in.from
		r.end.StoreRelease(in.from + size)
		r.lock.Unlock(&tailKind)
	case CAS128:
		in.from, prev = r.both.Load()
		for !r.both.CompareAndSwap(in.from, prev, in.from+size, in.from) {
			in.from, prev = r.both.Load()
		}
	default:
		in.from = r.end.FetchAdd(size)
	}
	in.to = in.from + size
	switch in.Reservation {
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
	var given, taken bool
	var backoff delay.Backoff
	for {
		if !given {
			given = in.links.put(in.to, in.from)
		}
		if !taken {
			prev, taken = in.links.take(in.from)
		}
		if given && taken {
			return prev, nil
		}
		if err := in.pause(&backoff); err != nil {
			return 0, err
		}
	}
}

// fitsWithLink reports whether the next header can be in the ring before any of this record is.
func (in *insertion) fitsWithLink() bool {
	return in.to+record.HeaderSize-in.from <= uint64(len(in.ring))
}

func (in *insertion) linkByHeader() (prev uint64, err error) {
	if in.fitsWithLink() {
		err = in.putLink(in.from)
	} else {
		err = in.needSpace(in.from, in.from+record.HeaderSize) // until then, our header holds an older lap
	}
	var backoff delay.Backoff
	for err == nil {
		if prev, ok := in.loadLink(in.from); ok {
			return prev, nil
		}
		err = in.pause(&backoff)
	}
	return 0, err
}

func (in *insertion) putLink(done uint64) error {
	err := in.needSpace(done, in.to+record.HeaderSize)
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
	if !b.Links32 {
		atomic.StoreUint64((*uint64)(p), prev|linkPresent)
		return
	}
	halves := (*[2]atomic.Uint32)(p)
	halves[1].Store(uint32(prev >> 32))
	halves[0].Store(uint32(prev) | linkPresent) // last: it says that the link is complete
}

func (b *Buffer) loadLink(pos uint64) (prev uint64, ok bool) {
	p := unsafe.Pointer(&b.at(pos)[0])
	if !b.Links32 {
		prev = atomic.LoadUint64((*uint64)(p))
		return prev &^ linkPresent, prev != 0
	}
	halves := (*[2]atomic.Uint32)(p)
	low := halves[0].Load() // first: it says that the link is complete
	if low == 0 {
		return 0, false
	}
	return uint64(halves[1].Load())<<32 | uint64(low&^linkPresent), true
}

// The rest needs every insertion lock.

// restart makes the next record start at end, and link to last.
func (b *Buffer) restart(end, last uint64) {
	b.reserved.last = last
	switch b.Reservation {
	case Header:
		b.storeLink(end, last)
	case Table:
		b.links.put(end, last)
	}
	b.reserved.both.Store(end, last)
	b.reserved.end.Store(end)
}

// last returns the start of the last record.
func (b *Buffer) last() (start uint64) {
	end := b.End()
	switch b.Reservation {
	case Header:
		start, _ = b.loadLink(end)
	case Table:
		start, _ = b.links.take(end)
		b.links.put(end, start)
	case CAS128:
		_, start = b.reserved.both.Load()
	default:
		start = b.reserved.last
	}
	return start
}

// forgetLink removes the link that was left for a record at end.
func (b *Buffer) forgetLink(end uint64) {
	switch b.Reservation {
	case Header:
		clear(b.at(end)[:record.HeaderSize])
	case Table:
		b.links.take(end)
	}
}
