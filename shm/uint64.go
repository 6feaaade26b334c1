package shm

import (
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
)

// Uint64 is a shared counter with the methods and ordering of sync/atomic's. Get
// one from [Region.Uint64].
type Uint64 struct {
	v      *atomic.Uint64
	edge   edge
	anchor *anchor
}

// Uint64 returns the counter with this name, and creates it, as zero, if need be.
// On 32-bit MIPS, and on Arm before version 7, where Go's 64-bit atomics work only
// within a process, it returns [errors.ErrUnsupported].
func (r *Region) Uint64(name string) (x *Uint64, err error) {
	if !raw.Native64 {
		return nil, fmt.Errorf("shm: no 64-bit atomics between processes here: %w", errors.ErrUnsupported)
	}
	err = r.with(name, kindUint64, 0, func(o object) error {
		x = &Uint64{view[atomic.Uint64](r.mem, o.offset), r.edge(o.offset), r.anchor}
		return nil
	})
	return x, err
}

// writing and read give the race detector the two halves of an atomic operation.
func (x *Uint64) writing() *atomic.Uint64 { x.edge.release(); return x.v }
func (x *Uint64) read(v uint64) uint64    { x.edge.acquire(); runtime.KeepAlive(x); return v }

// Load returns the value.
func (x *Uint64) Load() uint64 { return x.read(x.v.Load()) }

// Store sets the value.
func (x *Uint64) Store(val uint64) { x.writing().Store(val); runtime.KeepAlive(x) }

// Add adds delta and returns the new value.
func (x *Uint64) Add(delta uint64) (new uint64) { return x.read(x.writing().Add(delta)) }

// Swap sets the value and returns the old one.
func (x *Uint64) Swap(new uint64) (old uint64) { return x.read(x.writing().Swap(new)) }

// And clears the bits that are not in mask and returns the old value.
func (x *Uint64) And(mask uint64) (old uint64) { return x.read(x.writing().And(mask)) }

// Or sets the bits in mask and returns the old value.
func (x *Uint64) Or(mask uint64) (old uint64) { return x.read(x.writing().Or(mask)) }

// CompareAndSwap sets the value to new if it is old.
func (x *Uint64) CompareAndSwap(old, new uint64) (swapped bool) {
	swapped = x.writing().CompareAndSwap(old, new)
	x.edge.acquire()
	runtime.KeepAlive(x)
	return swapped
}
