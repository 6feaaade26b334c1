package tas

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Striped is a value that many goroutines update and few read, such as a row of statistics.
// It keeps two copies of T for each of GOMAXPROCS, each under its own lock, so that updates on different
// CPUs share no cache line. The fields of one copy change together, which separate atomics
// cannot give. A reader adds the copies up.
//
// The zero value is ready: its first use allocates all the copies, as T's zero value.
// It must not be copied after that.
//
// One sync.Mutex is the better choice where the value is read as often as it is written,
// where a reader needs all of it at one instant, and for thousands of values that are seldom hot.
type Striped[T any] struct {
	stripes atomic.Pointer[stripes[T]]
}

type stripes[T any] struct {
	all []stripe[T]
	_   [raw.LinePad - unsafe.Sizeof([]byte{})]byte // every Update reads the field above
}

// The padding comes last because a nil check reads a struct's first byte. At the front,
// that byte shared a line with the stripe before, and two CPUs were slower than one.
type stripe[T any] struct {
	lock  Lock
	value T
	_     raw.Pad
}

// Update calls f with one of the copies, locked. Which one may change from call to call.
// f must not keep the pointer, or call Update or Each. If it panics, the copy is unlocked.
func (s *Striped[T]) Update(f func(*T)) {
	made := s.stripes.Load()
	if made == nil { // as a function these lines are not inlined, and Update is a tenth slower
		made = s.allocate()
	}
	all := made.all
	mine := route.Mine()
	one := &all[mine.Among(len(all))]
	if !one.lock.debug.GotIf(one.lock.latch.LockFast(), lockdebug.Exclusive) {
		one = lockAnother(all, mine)
	}
	defer one.lock.Unlock()
	f(&one.value)
}

// lockAnother moves a goroutine whose stripe is in use.
func lockAnother[T any](all []stripe[T], mine route.Route) *stripe[T] {
	// At least half are free unless holders sleep, so all of these fail once in 256 times.
	const tries = 8
	var one *stripe[T]
	for range tries {
		mine.Change()
		one = &all[mine.Among(len(all))]
		if one.lock.TryLock() {
			return one
		}
	}
	one.lock.Lock()
	return one
}

// Each calls f with every copy, one at a time, locked. f sees every Update that returned
// before Each was called, and all or nothing of any other. It may change the copy, to reset
// it for example, and has Update's limits.
func (s *Striped[T]) Each(f func(*T)) {
	made := s.stripes.Load()
	if made == nil {
		made = s.allocate()
	}
	all := made.all
	for i := range all {
		all[i].visit(f)
	}
}

func (one *stripe[T]) visit(f func(*T)) {
	one.lock.Lock()
	defer one.lock.Unlock()
	f(&one.value)
}

func (s *Striped[T]) allocate() *stripes[T] {
	all := make([]stripe[T], 1+route.Shards())[1:] // the spare pads the first
	s.stripes.CompareAndSwap(nil, &stripes[T]{all: all})
	return s.stripes.Load()
}
