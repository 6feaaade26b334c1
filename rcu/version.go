package rcu

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
)

// A version is one value, and the count of its readers. The protocol:
//
//	A reader                                   A writer
//	1. loads the current version               1. swaps in the next version
//	2. adds itself to entered, in a shard.     2. for each shard of the old one, marks entered as retired. It takes
//	   If that was retired, it goes back to 1.    the count that it saw from left, and marks that too.
//	3. adds itself to left, in that shard      3. adds to busy the number of shards whose left is not zero
//	4. takes 1 from busy, if that made
//	   a retired left zero
//
// Whoever brings busy to zero releases the version. The invariants:
//
//  1. The writer sees in entered exactly the readers that stay. A later one is never counted, and has nothing to undo.
//  2. So a retired left is minus the number of those that have not left. It becomes zero at most once, and only in a Release.
//  3. Until the writer's step 3, busy is only lowered, from zero. So it comes back to zero exactly
//     once: when all the shards are retired and empty.
//  4. A version is never reused, so a reader that stalls after step 1 finds it retired, and does no harm.
//
// A version that nobody wants to hear of is not retired. The collector takes it.
//
// The atomics are hidden from the race detector, so whatever touches a field is marked go:norace.
type version[T any] struct {
	_       raw.Pad // every reader loads the next two fields
	shards  []shard
	value   T
	isFirst bool // the zero T that a Value starts with
	_       raw.Pad

	release func(T) // set before any shard is retired
	busy    atomic.Int32
}

type shard struct {
	entered, left atomic.Uintptr
	_             [raw.LinePad - 2*unsafe.Sizeof(uintptr(0))]byte
}

// Each of a shard's words has this bit, and above it a count of readers, which wraps round.
const retired, reader = 1, 2

func newVersion[T any](value T) *version[T] {
	return &version[T]{value: value, shards: make([]shard, route.Shards())}
}

// The race detector's edges run from the writer that published it to all, and from all to the one that releases it.
func (v *version[T]) published() unsafe.Pointer { return unsafe.Pointer(v) }
func (v *version[T]) read() unsafe.Pointer      { return unsafe.Add(unsafe.Pointer(v), 1) }

//go:norace
func (v *version[T]) at(r route.Route) *shard { return &v.shards[r.Among(len(v.shards))] }

// retire is the writer's steps 2 and 3.
//
//go:norace
func (v *version[T]) retire(release func(T)) {
	v.release = release
	race.Release(v.read())
	race.Disable()
	var busy int32
	for i := range v.shards {
		s := &v.shards[i]
		stayed := s.entered.Add(retired) - retired
		if s.left.Add(retired-stayed) != retired {
			busy++
		}
	}
	race.Enable()
	v.addBusy(busy)
}

//go:norace
func (v *version[T]) addBusy(shards int32) {
	race.Disable()
	busy := v.busy.Add(shards)
	race.Enable()
	if busy == 0 {
		race.Acquire(v.published())
		race.Acquire(v.read())
		v.release(v.value)
	}
}
