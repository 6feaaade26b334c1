// Package u64sim has a 64-bit atomic made of 32-bit operations.
//
// It is what the 64-bit types of package atomics become under the u64sim build
// tag, so that code can be tested and measured as it would run on a CPU without
// 64-bit atomics. It is not lock-free. For any other purpose sync/atomic, which
// works on every platform, is the better choice.
package u64sim

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/nocopy"
	"github.com/spinwright/spinwright/internal/wait/seqcount"
)

// Uint64 has the methods of atomics.Uint64, all sequentially consistent. Loads
// never write and never see a torn value. The zero value is zero. It must not
// be copied after first use.
type Uint64 struct {
	_      nocopy.Marker
	seq    seqcount.Count
	lo, hi uint32
}

func (x *Uint64) halves() uint64 {
	return uint64(atomic.LoadUint32(&x.hi))<<32 | uint64(atomic.LoadUint32(&x.lo))
}

// update replaces the value by f of it. Every write comes through here: a store
// that skipped the guard could be undone by a concurrent compare-and-swap.
func (x *Uint64) update(f func(uint64) uint64) (old uint64) {
	x.seq.Lock()
	old = x.halves()
	val := f(old)
	raw.StoreRelease32(&x.lo, uint32(val))
	raw.StoreRelease32(&x.hi, uint32(val>>32))
	x.seq.Unlock()
	return old
}

// Load returns the value.
func (x *Uint64) Load() uint64 {
	for {
		token := x.seq.Begin()
		if val := x.halves(); x.seq.Valid(token) {
			return val
		}
	}
}

// Store sets the value.
func (x *Uint64) Store(val uint64) { x.Swap(val) }

// Add adds delta and returns the new value.
func (x *Uint64) Add(delta uint64) (new uint64) { return x.FetchAdd(delta) + delta }

// FetchAdd adds delta and returns the old value.
func (x *Uint64) FetchAdd(delta uint64) (old uint64) {
	return x.update(func(v uint64) uint64 { return v + delta })
}

// Swap sets the value and returns the old one.
func (x *Uint64) Swap(new uint64) (old uint64) {
	return x.update(func(uint64) uint64 { return new })
}

// And clears the bits that are not in mask and returns the old value.
func (x *Uint64) And(mask uint64) (old uint64) {
	return x.update(func(v uint64) uint64 { return v & mask })
}

// Or sets the bits in mask and returns the old value.
func (x *Uint64) Or(mask uint64) (old uint64) {
	return x.update(func(v uint64) uint64 { return v | mask })
}

// CompareAndSwap sets the value to new if it is old.
func (x *Uint64) CompareAndSwap(old, new uint64) (swapped bool) {
	_, swapped = x.CompareExchange(old, new)
	return swapped
}

// CompareExchange sets the value to new if it is old, and returns the value that it saw.
func (x *Uint64) CompareExchange(old, new uint64) (seen uint64, swapped bool) {
	seen = x.update(func(v uint64) uint64 {
		if v == old {
			return new
		}
		return v
	})
	return seen, seen == old
}

// Advance raises the value to at least to, and returns the value now.
func (x *Uint64) Advance(to uint64) (now uint64) {
	if now = x.Load(); now >= to {
		return now
	}
	return max(to, x.update(func(v uint64) uint64 { return max(v, to) }))
}

// LoadAcquire is Load.
func (x *Uint64) LoadAcquire() uint64 { return x.Load() }

// LoadRelaxed is Load.
func (x *Uint64) LoadRelaxed() uint64 { return x.Load() }

// StoreRelease is Store.
func (x *Uint64) StoreRelease(val uint64) { x.Store(val) }

// StoreRelaxed is Store.
func (x *Uint64) StoreRelaxed(val uint64) { x.Store(val) }
