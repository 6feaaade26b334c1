// Package sync is the part of package sync that the library uses, in the model.
package sync

import (
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/test/explore/model"
)

// Locker is the real one.
type Locker = sync.Locker

// Map is used only to set a scene.
type Map = sync.Map

// Cond is only named, and not modelled.
type Cond = sync.Cond

// Mutex tries a few times and then sleeps, as the real one does.
type Mutex struct{ state, _ uint32 }

const free, held, heldWithSleepers = 0, 1, 2

func (m *Mutex) swap(state uint32) uint32 {
	return model.Update(&m.state, model.SeqCst, func(uint32) (uint32, bool) { return state, true })
}

// Lock acquires m.
func (m *Mutex) Lock() {
	const tries, gap = 4, 500 * time.Nanosecond
	for range tries {
		if model.Update(&m.state, model.SeqCst, func(old uint32) (uint32, bool) { return held, old == free }) == free {
			return
		}
		model.Spend(gap)
	}
	for m.swap(heldWithSleepers) != free {
		model.Sleep(&m.state, heldWithSleepers)
	}
}

// Unlock releases m.
func (m *Mutex) Unlock() {
	if m.swap(free) == heldWithSleepers {
		model.Wake(&m.state)
	}
}

// Pool keeps one value for each CPU.
type Pool struct{ kept [model.MaxCPUs]any }

// Get returns nil if the caller's CPU has none.
func (p *Pool) Get() any {
	value := p.kept[model.ID()]
	p.kept[model.ID()] = nil
	return value
}

// Put keeps a value.
func (p *Pool) Put(value any) { p.kept[model.ID()] = value }
