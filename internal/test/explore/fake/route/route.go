// Package route is the library's routes under the explorer, where the address of a
// stack would differ from run to run.
package route

import (
	"github.com/spinwright/spinwright/internal/test/explore"
	"github.com/spinwright/spinwright/internal/test/explore/fake/atomic"
)

// A Table has few routes, so that threads collide.
type Table []atomic.Uint32

// New returns routes that all lead to target 0 at first.
func New(int) Table { return make(Table, 2) }

// Mine returns the calling thread's route.
func (t Table) Mine() *atomic.Uint32 { return &t[explore.Self().ID()%len(t)] }

// Stack returns an address that is far from every other thread's.
func Stack() uintptr { return uintptr(explore.Self().ID()+1) << 16 }
