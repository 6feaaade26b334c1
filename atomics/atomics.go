// Package atomics has the types of sync/atomic, and what that package lacks:
// release stores, a compare-and-swap that returns what it saw, a 128-bit
// atomic, an atomic float, sharded counters and cache-line padding.
//
// If a program needs none of these, sync/atomic is the better choice: the
// methods that the two share compile to the same instructions.
//
// # Ordering
//
// Every operation is sequentially consistent unless its name or its comment
// says otherwise. An acquire load that sees a release store also sees all that
// was written before that store. A relaxed operation is atomic and orders
// nothing; package barrier has the fences to go with it. An implementation may
// be stronger than its promise, and under the race detector relaxed operations
// count as acquire and release.
package atomics

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/nocopy"
)

// The types of sync/atomic that need nothing added, so that one import serves.
type (
	// Bool is an atomic boolean.
	Bool = atomic.Bool
	// Uintptr is an atomic uintptr.
	Uintptr = atomic.Uintptr
	// Pointer is an atomic *T.
	Pointer[T any] = atomic.Pointer[T]
	// Value is an atomic interface value.
	Value = atomic.Value
)

// aligned64 lends its alignment, 8 bytes on 32-bit platforms too, to a struct
// that has an empty array of it.
type aligned64 = atomic.Int64

// Flag is a test-and-set flag. The zero value is clear. It must not be copied after first use.
type Flag struct {
	_ nocopy.Marker
	v uint32
}

// TestAndSet sets the flag and reports whether it was set already. It acquires.
func (f *Flag) TestAndSet() (wasSet bool) { return atomic.SwapUint32(&f.v, 1) != 0 }

// IsSet reports whether the flag is set. It acquires.
func (f *Flag) IsSet() bool { return atomic.LoadUint32(&f.v) != 0 }

// Clear clears the flag. It releases.
func (f *Flag) Clear() { raw.StoreRelease32(&f.v, 0) }

// Padded keeps Value from sharing a cache line with anything before or after it.
type Padded[T any] struct {
	_     raw.Pad
	Value T
	_     raw.Pad
}
