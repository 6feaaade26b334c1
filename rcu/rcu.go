// Package rcu has read-copy-update: a value that is read all the time, replaced seldom,
// and released once its last reader has left.
//
// If the value is only memory, use an atomic.Pointer to an immutable copy. That is several times faster, and the
// garbage collector frees the old copy. [Value] is for a program that must know when the last reader has
// left, so that it can close files, unmap or reuse the old version. It replaces a count of references under a sync.RWMutex.
//
// Readers may block, sleep and nest. A slow one delays the release of its own version, and nothing else.
// The package starts no goroutine.
//
// # Ordering
//
// All that came before a Replace or a Swap is before the return of an Acquire that gets its value. Every Release
// of a version is before the call of its release function, and before the return of the Swap that took it out.
// Readers do not order each other. The race detector sees those edges, and no others.
package rcu

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/sys/race"
	"github.com/spinwright/spinwright/internal/sys/route"
)

// Value holds the current version of a T. Each version takes 256 bytes for each of GOMAXPROCS.
//
// The zero value holds T's zero value. It must not be copied after first use.
type Value[T any] struct {
	current atomic.Pointer[version[T]] // nil until first use
}

// A Ref keeps one version from being released. It may be copied, and is released once, on any goroutine.
type Ref[T any] struct {
	ticket  ticket
	version *version[T]
	shard   *shard // that counts it
}

// Acquire returns the current version. It never waits, and readers on different CPUs seldom share a cache line.
func (v *Value[T]) Acquire() (r Ref[T]) {
	raw.Inline(func() {
		race.Disable()
		for {
			if r.version = v.current.Load(); r.version == nil {
				r.version = v.start()
			}
			mine := route.Mine()
			r.shard = r.version.at(mine)
			before := r.shard.entered.Load()
			n := r.shard.entered.Add(reader)
			if n != before+reader {
				mine.Change()
			}
			if n&retired == 0 { // otherwise there is a newer version
				break
			}
		}
		race.Enable()
		race.Acquire(r.version.published())
		r.ticket = newTicket()
	})
	return r
}

// start gives a new Value its first version, so that Swap can wait for the readers of that too.
//
//go:norace
func (v *Value[T]) start() *version[T] {
	var zero T
	first := newVersion(zero)
	first.isFirst = true
	v.current.CompareAndSwap(nil, first)
	return v.current.Load()
}

// Get returns the value. It must not be called after Release.
//
//go:norace
func (r Ref[T]) Get() T {
	r.ticket.check()
	return r.version.value
}

// Release lets go of the version. If that has been replaced and this is its last reader, Release calls
// the release function. A second Release, of r or of a copy, panics under the race detector and the
// lockdebug tag. Otherwise it may release the version under another reader, or never.
func (r Ref[T]) Release() {
	raw.Inline(func() {
		r.ticket.use()
		race.Release(r.version.read())
		race.Disable()
		left := r.shard.left.Add(reader)
		race.Enable()
		if left == retired {
			r.version.addBusy(-1)
		}
	})
}

// Replace publishes next, and never waits for readers. It calls release with the old value if that has
// no reader, and otherwise the last Release does. release may be nil, and may use v. It
// is not called for the zero T that a new Value starts with.
//
//go:norace
func (v *Value[T]) Replace(next T, release func(old T)) {
	old := v.publish(next)
	if old != nil && release != nil && !old.isFirst {
		old.retire(release)
	}
}

// Swap publishes next at once, and returns the old value when no reader has it. So it
// must not be called by one who holds a Ref of that. Versions that were replaced earlier may still have readers.
// To shut down, Swap in the zero T, and close what comes back.
//
// In a testing/synctest bubble it blocks durably, and readers may be outside.
func (v *Value[T]) Swap(next T) (old T) {
	replaced := v.publish(next)
	if replaced == nil {
		return old
	}
	var released event
	replaced.retire(func(value T) {
		old = value
		released.set()
	})
	released.wait()
	return old
}

// publish returns the version that was current, which is the caller's alone to retire.
func (v *Value[T]) publish(value T) *version[T] {
	next := newVersion(value)
	race.Release(next.published())
	race.Disable()
	old := v.current.Swap(next)
	race.Enable()
	return old
}
