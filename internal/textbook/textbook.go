// Package textbook has the textbook locks behind tas.New, as concrete types that a
// measured loop can call directly.
package textbook

import (
	"sync"

	"github.com/spinwright/spinwright/internal/raw"
)

// Unlocked is the panic for unlocking a lock that is not held.
const Unlocked = "tas: unlock of unlocked lock"

// A Variant is a named kind of lock.
type Variant struct {
	Name string
	New  func() sync.Locker
}

// All lists the variants that this CPU can run.
func All() []Variant {
	var all []Variant
	for _, p := range raw.Pairs() {
		all = append(all, Variant{p.String(), func() sync.Locker { return &Spin{pair: p} }})
	}
	all = append(all,
		Variant{"ticket", func() sync.Locker { return new(Ticket) }},
		Variant{"mcs", func() sync.Locker { return new(MCS) }},
		Variant{"adaptive", func() sync.Locker { return new(Adaptive) }},
		Variant{"semaphore", newSemaphore},
	)
	if raw.NoSpin {
		for i := range all {
			all[i].New = newSemaphore
		}
	}
	return all
}
