package tas

import (
	"sync/atomic"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/route"
	"github.com/spinwright/spinwright/internal/wait/hooks"
)

// Striped is a value that many goroutines update and few read, such as a row of statistics.
// It is one T under one lock until two updates collide. Then it allocates, once, two more copies of T for
// each of GOMAXPROCS, each under its own lock, so that updates on different CPUs share no cache line.
// The fields of one copy change together, which separate atomics cannot give. A reader adds the copies up.
//
// The zero value is ready, and each copy starts as T's zero value. It must not be copied after first use.
//
// One sync.Mutex is the better choice where the value is read as often as it is written,
// and where a reader needs all of it at one instant.
type Striped[T any] struct {
	stripes atomic.Pointer[stripes[T]]
	// These count the visits of Each to the first copy. Meeting one is no reason to make stripes.
	visitsBegun, visitsEnded atomic.Uint32
	first                    guarded[T]
}

type guarded[T any] struct {
	lock  Lock
	value T
}

type stripes[T any] struct {
	all []stripe[T]
	_   [raw.LinePad - unsafe.Sizeof([]byte{})]byte // every Update reads the field above
}

// The padding comes last because a nil check reads a struct's first byte. At the front,
// that byte shared a line with the stripe before, and two CPUs were slower than one.
type stripe[T any] struct {
	guarded[T]
	_ raw.Pad
}

// Update calls f with one of the copies, locked. Which one may change from call to call.
// f must not keep the pointer, or call Update or Each. If it panics, the copy is unlocked.
func (s *Striped[T]) Update(f func(*T)) {
	one := &s.first
	if made := s.stripes.Load(); made != nil {
		one = &made.all[route.Mine().Among(len(made.all))].guarded
	}
	if !one.lock.hooks.GotIf(one.lock.latch.LockFast(), hooks.Exclusive) {
		one = s.lockAnother()
	}
	defer one.lock.Unlock()
	f(&one.value)
}

// lockAnother is for a goroutine whose copy is in use.
func (s *Striped[T]) lockAnother() *guarded[T] {
	if s.stripes.Load() == nil {
		if s.lockFirst() {
			return &s.first
		}
		all := make([]stripe[T], 1+route.Shards())[1:] // the spare pads the first
		s.stripes.CompareAndSwap(nil, &stripes[T]{all: all})
	}
	// At least half are free unless holders sleep, so all of these fail once in 256 times.
	const tries = 8
	all, mine := s.stripes.Load().all, route.Mine()
	var one *guarded[T]
	for range tries {
		mine.Change()
		one = &all[mine.Among(len(all))].guarded
		if one.lock.TryLock() {
			return one
		}
	}
	one.lock.Lock()
	return one
}

// lockFirst locks the first copy, unless it is sure that another Update has it.
func (s *Striped[T]) lockFirst() bool {
	ended := s.visitsEnded.Load()
	if s.first.lock.TryLock() {
		return true
	}
	if s.visitsBegun.Load() == ended { // so no visit overlapped that try
		return false
	}
	s.first.lock.Lock()
	return true
}

// Each calls f with every copy, one at a time, locked. f sees every Update that returned
// before Each was called, and all or nothing of any other. It may change the copy, to reset
// it for example, and has Update's limits.
func (s *Striped[T]) Each(f func(*T)) {
	s.visitFirst(f)
	if made := s.stripes.Load(); made != nil {
		for i := range made.all {
			made.all[i].visit(f)
		}
	}
}

func (s *Striped[T]) visitFirst(f func(*T)) {
	s.visitsBegun.Add(1)
	defer s.visitsEnded.Add(1)
	s.first.visit(f)
}

func (one *guarded[T]) visit(f func(*T)) {
	one.lock.Lock()
	defer one.lock.Unlock()
	f(&one.value)
}
