package atomics

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/nocopy"
	"github.com/spinwright/spinwright/internal/wait/seqcount"
)

// Uint128 is an atomic pair of uint64s. Its operations are sequentially
// consistent. They are lock-free on arm64, and on amd64 with CMPXCHG16B;
// elsewhere writers take a lock that is part of the value.
//
// The zero value is zero. It needs no particular alignment, and keeps its value
// if it is moved while nobody is using it, as append does. It is not for
// pointers: the garbage collector would not see them.
type Uint128 struct {
	_ nocopy.Marker
	_ [0]aligned64

	// With the instruction, hi is words[1] and lo is words[0]^words[2]. Either
	// words[0:2] or words[1:3] is aligned to 16 bytes; operations change that
	// pair and only read the third word. So the value does not depend on the
	// address.
	//
	// Without it, lo and hi are words[0] and words[1], and words[2] guards them.
	words [3]uint64
}

// A view is the aligned pair of a Uint128 at its present address.
type view struct {
	pair    *[2]uint64
	spare   uint64
	flipped bool // hi comes first
}

func (x *Uint128) view() view {
	if uintptr(unsafe.Pointer(&x.words))%16 == 0 {
		return view{(*[2]uint64)(x.words[:2]), x.words[2], false}
	}
	return view{(*[2]uint64)(x.words[1:]), x.words[0], true}
}

func (v view) encode(lo, hi uint64) (first, second uint64) {
	if v.flipped {
		return hi, lo ^ v.spare
	}
	return lo ^ v.spare, hi
}

func (v view) decode(first, second uint64) (lo, hi uint64) {
	if v.flipped {
		return second ^ v.spare, first
	}
	return first ^ v.spare, second
}

func (x *Uint128) guard() *seqcount.Count { return (*seqcount.Count)(unsafe.Pointer(&x.words[2])) }

func (x *Uint128) halves() (lo, hi uint64) {
	return atomic.LoadUint64(&x.words[0]), atomic.LoadUint64(&x.words[1])
}

func (x *Uint128) setHalves(lo, hi uint64) {
	raw.StoreRelease64(&x.words[0], lo)
	raw.StoreRelease64(&x.words[1], hi)
}

// Load returns the value.
func (x *Uint128) Load() (lo, hi uint64) {
	if raw.Has128() {
		v := x.view()
		return v.decode(raw.Load128(v.pair))
	}
	for {
		token := x.guard().Begin()
		if lo, hi = x.halves(); x.guard().Valid(token) {
			return lo, hi
		}
	}
}

// Store sets the value.
func (x *Uint128) Store(lo, hi uint64) {
	if !raw.Has128() {
		x.Swap(lo, hi)
		return
	}
	v := x.view()
	first, second := v.encode(lo, hi)
	raw.Store128(v.pair, first, second)
}

// Swap sets the value and returns the old one.
func (x *Uint128) Swap(lo, hi uint64) (oldLo, oldHi uint64) {
	if raw.Has128() {
		for {
			if oldLo, oldHi = x.Load(); x.CompareAndSwap(oldLo, oldHi, lo, hi) {
				return oldLo, oldHi
			}
		}
	}
	x.guard().Lock()
	oldLo, oldHi = x.halves()
	x.setHalves(lo, hi)
	x.guard().Unlock()
	return oldLo, oldHi
}

// CompareAndSwap sets the value to the new pair if it is the old pair.
func (x *Uint128) CompareAndSwap(oldLo, oldHi, newLo, newHi uint64) (swapped bool) {
	if raw.Has128() {
		v := x.view()
		old0, old1 := v.encode(oldLo, oldHi)
		new0, new1 := v.encode(newLo, newHi)
		return raw.CompareAndSwap128(v.pair, old0, old1, new0, new1)
	}
	x.guard().Lock()
	lo, hi := x.halves()
	if swapped = lo == oldLo && hi == oldHi; swapped {
		x.setHalves(newLo, newHi)
	}
	x.guard().Unlock()
	return swapped
}
