package route

import (
	"math/rand/v2"
	"runtime"
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// ShardsPerCPU leaves half of the shards free, so a goroutine that must move finds a place in two tries on average.
const ShardsPerCPU = 2

// Shards is how many shards give every running goroutine one of its own. It goes by GOMAXPROCS,
// which follows a container's quota, where the number of CPUs is the host's.
func Shards() int { return ShardsPerCPU * runtime.GOMAXPROCS(0) }

// A Route leads one goroutine to a shard, and to the same one in everything that has
// [Shards] of them. The shard is the high bits of the goroutine's hash times a factor that
// can be changed. Goroutines that share a factor are moved together, but not to the same place.
type Route struct{ hash uint32 }

// With so many factors, a goroutine shares its own with one of 192 others 5% of the time.
const factorBits = 12

var factors [1 << factorBits]atomic.Uint32

// Mine returns the calling goroutine's Route.
func Mine() Route { return Route{hash()} }

func (r Route) factor() *atomic.Uint32 { return &factors[r.hash>>(32-factorBits)] }

// Among returns a number below n.
func (r Route) Among(n int) int {
	race.Disable()
	product := r.hash * (r.factor().Load() | 1)
	race.Enable()
	return int(uint64(product) * uint64(n) >> 32)
}

// Change leads r somewhere else, at random.
//
//go:noinline
func (r Route) Change() {
	race.Disable()
	r.factor().Store(rand.Uint32())
	race.Enable()
}
