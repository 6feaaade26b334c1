// Package textbook has the textbook locks behind tas.New, as concrete types that a
// measured loop can call directly.
package textbook

import (
	"sync"

	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Unlocked is the panic for unlocking a lock that is not held.
const Unlocked = "tas: unlock of unlocked lock"

// A Variant is a named kind of lock.
type Variant struct {
	Name string
	New  func() sync.Locker
}

// Named lists the locks that are types of their own, with a zero value that is
// ready. The tests, probe check and the explorer take a new line from here, and
// so does probe's lock question after "go generate ./...".
var Named = []Variant{
	{"ticket", func() sync.Locker { return new(Ticket) }},
	{"mcs", func() sync.Locker { return new(MCS) }},
	{"adaptive", func() sync.Locker { return new(Adaptive) }},
	{"semaphore", func() sync.Locker { return new(Semaphore) }},
}

// All lists the variants that this CPU can run.
func All() []Variant {
	var all []Variant
	for _, p := range raw.Pairs() {
		all = append(all, Variant{p.String(), func() sync.Locker { return &Spin{pair: p} }})
	}
	all = append(all, Named...)
	if spin.Off {
		for i := range all {
			all[i].New = func() sync.Locker { return new(Semaphore) }
		}
	}
	return all
}
