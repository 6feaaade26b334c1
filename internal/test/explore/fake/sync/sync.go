// Package sync is the part of package sync that the library uses, under the explorer.
package sync

import (
	"sync"

	"github.com/spinwright/spinwright/internal/test/explore"
)

// Locker is the real one.
type Locker = sync.Locker

// Mutex blocks in the explorer.
type Mutex struct {
	held bool
	edge explore.Edge
}

// Lock acquires m.
func (m *Mutex) Lock() {
	explore.Block(func() bool { return !m.held }, 0)
	m.held = true
	m.edge.Acquire()
}

// Unlock releases m. A switch before it would only delay those who wait for m.
func (m *Mutex) Unlock() {
	explore.Assert(m.held, "a sync.Mutex that is unlocked is held")
	m.edge.Release()
	m.held = false
}

// Pool always returns what was put last, which is the worst case for state that is left in it.
type Pool struct {
	free explore.PerRun[[]pooled]
}

type pooled struct {
	value any
	edge  explore.Edge
}

// Get returns nil if the pool is empty.
func (p *Pool) Get() any {
	free := p.free.Get()
	if len(*free) == 0 {
		return nil
	}
	last := (*free)[len(*free)-1]
	*free = (*free)[:len(*free)-1]
	last.edge.Acquire()
	return last.value
}

// Put adds a value.
func (p *Pool) Put(value any) {
	item := pooled{value: value}
	item.edge.Release()
	*p.free.Get() = append(*p.free.Get(), item)
}

// Map is empty at the start of each run, and orders nothing.
type Map struct{ m explore.PerRun[sync.Map] }

// Store sets a key.
func (m *Map) Store(key, value any) { m.m.Get().Store(key, value) }

// Load returns the value of a key.
func (m *Map) Load(key any) (any, bool) { return m.m.Get().Load(key) }

// Delete removes a key.
func (m *Map) Delete(key any) { m.m.Get().Delete(key) }

// LoadOrStore sets a key unless it is set.
func (m *Map) LoadOrStore(key, value any) (any, bool) { return m.m.Get().LoadOrStore(key, value) }

// Cond wakes in the order of tickets, as the real one does.
type Cond struct {
	L               Locker
	tickets, called int
	edge            explore.Edge
}

// Wait takes a ticket before it unlocks c.L.
func (c *Cond) Wait() {
	explore.Step()
	ticket := c.tickets
	c.tickets++
	c.L.Unlock()
	explore.Block(func() bool { return c.called > ticket }, 0)
	c.edge.Acquire()
	c.L.Lock()
}

// Signal calls the next ticket, if it has been taken.
func (c *Cond) Signal() {
	explore.Step()
	c.edge.Release()
	c.called = min(c.called+1, c.tickets)
}
