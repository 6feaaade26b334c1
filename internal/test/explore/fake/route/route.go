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

// ShardsPerCPU makes them few, so that threads collide.
const ShardsPerCPU = 1

// Shards is that for two CPUs.
func Shards() int { return 2 }

// A Route leads to a thread's usual shard, or to another at the price of a preemption.
type Route struct{}

// Mine returns the calling thread's Route.
func Mine() Route { return Route{} }

// Among returns a number below n.
func (Route) Among(n int) int { return (explore.Self().ID() + explore.Deviate(n)) % n }

// Change does nothing, since Among may change anyway.
func (Route) Change() {}
