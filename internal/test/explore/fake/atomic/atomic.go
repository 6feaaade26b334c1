// Package atomic is sync/atomic under the explorer. Its types have the sizes of the real ones.
package atomic

import (
	"unsafe"

	"github.com/spinwright/spinwright/internal/test/explore"
)

func load[T explore.Word](addr *T) T         { return explore.Load(addr, explore.SeqCst) }
func store[T explore.Word](addr *T, value T) { explore.Store(addr, value, explore.SeqCst) }

func update[T explore.Word](addr *T, f func(old T) T) (old T) {
	return explore.Update(addr, explore.SeqCst, func(old T) (T, bool) { return f(old), true })
}

func add[T explore.Word](addr *T, delta T) T {
	return update(addr, func(old T) T { return old + delta }) + delta
}

func swap[T explore.Word](addr *T, value T) T { return update(addr, func(T) T { return value }) }
func and[T explore.Word](addr *T, mask T) T   { return update(addr, func(old T) T { return old & mask }) }
func or[T explore.Word](addr *T, mask T) T    { return update(addr, func(old T) T { return old | mask }) }

func compareAndSwap[T explore.Word](addr *T, want, value T) bool {
	return explore.Update(addr, explore.SeqCst, func(old T) (T, bool) { return value, old == want }) == want
}

// The functions.
var (
	LoadUint32           = load[uint32]
	StoreUint32          = store[uint32]
	SwapUint32           = swap[uint32]
	CompareAndSwapUint32 = compareAndSwap[uint32]
	AddUint32            = add[uint32]
	AndUint32            = and[uint32]
	OrUint32             = or[uint32]

	LoadInt32           = load[int32]
	StoreInt32          = store[int32]
	SwapInt32           = swap[int32]
	CompareAndSwapInt32 = compareAndSwap[int32]
	AddInt32            = add[int32]
	AndInt32            = and[int32]
	OrInt32             = or[int32]

	LoadUint64           = load[uint64]
	StoreUint64          = store[uint64]
	SwapUint64           = swap[uint64]
	CompareAndSwapUint64 = compareAndSwap[uint64]
	AddUint64            = add[uint64]
	AndUint64            = and[uint64]
	OrUint64             = or[uint64]

	LoadInt64           = load[int64]
	StoreInt64          = store[int64]
	SwapInt64           = swap[int64]
	CompareAndSwapInt64 = compareAndSwap[int64]
	AddInt64            = add[int64]
	AndInt64            = and[int64]
	OrInt64             = or[int64]

	LoadUintptr           = load[uintptr]
	StoreUintptr          = store[uintptr]
	SwapUintptr           = swap[uintptr]
	CompareAndSwapUintptr = compareAndSwap[uintptr]
	AddUintptr            = add[uintptr]
	AndUintptr            = and[uintptr]
	OrUintptr             = or[uintptr]
)

type number[T explore.Word] struct{ v T }

func (x *number[T]) Load() T                          { return load(&x.v) }
func (x *number[T]) Store(value T)                    { store(&x.v, value) }
func (x *number[T]) Add(delta T) T                    { return add(&x.v, delta) }
func (x *number[T]) Swap(value T) T                   { return swap(&x.v, value) }
func (x *number[T]) And(mask T) T                     { return and(&x.v, mask) }
func (x *number[T]) Or(mask T) T                      { return or(&x.v, mask) }
func (x *number[T]) CompareAndSwap(old, value T) bool { return compareAndSwap(&x.v, old, value) }

// Uint32 is as in sync/atomic.
type Uint32 = number[uint32]

// Int32 is as in sync/atomic.
type Int32 = number[int32]

// Uint64 is as in sync/atomic.
type Uint64 = number[uint64]

// Int64 is as in sync/atomic.
type Int64 = number[int64]

// Uintptr is as in sync/atomic.
type Uintptr = number[uintptr]

// Bool is as in sync/atomic.
type Bool = flag

// Pointer is as in sync/atomic.
type Pointer[T any] = pointer[T]

// Value is only named, and not explored.
type Value struct{}

type flag struct{ v uint32 }

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

func (x *flag) Load() bool           { return load(&x.v) != 0 }
func (x *flag) Store(value bool)     { store(&x.v, bit(value)) }
func (x *flag) Swap(value bool) bool { return swap(&x.v, bit(value)) != 0 }
func (x *flag) CompareAndSwap(old, value bool) bool {
	return compareAndSwap(&x.v, bit(old), bit(value))
}

// A pointer holds its target's place in a table, since an old address would not keep the target alive.
type pointer[T any] struct{ v uintptr }

var targets explore.PerRun[[]unsafe.Pointer]

func intern[T any](p *T) uintptr {
	table := targets.Get()
	if p == nil {
		return 0
	}
	for i, known := range *table {
		if known == unsafe.Pointer(p) {
			return uintptr(i + 1)
		}
	}
	*table = append(*table, unsafe.Pointer(p))
	return uintptr(len(*table))
}

func target[T any](place uintptr) *T {
	if place == 0 {
		return nil
	}
	return (*T)((*targets.Get())[place-1])
}

func (x *pointer[T]) Load() *T     { return target[T](load(&x.v)) }
func (x *pointer[T]) Store(p *T)   { store(&x.v, intern(p)) }
func (x *pointer[T]) Swap(p *T) *T { return target[T](swap(&x.v, intern(p))) }
func (x *pointer[T]) CompareAndSwap(old, p *T) bool {
	return compareAndSwap(&x.v, intern(old), intern(p))
}
