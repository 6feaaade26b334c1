//go:build !(amd64 || arm64) || purego || race

package raw

import (
	"sync/atomic"

	"github.com/spinwright/spinwright/internal/sys/race"
)

// Assembly reports whether memory accesses use the functions in arch.
const Assembly = false

// StoreRelease32 stores val after every earlier access.
func StoreRelease32(addr *uint32, val uint32) { atomic.StoreUint32(addr, val) }

// StoreRelease64 stores val after every earlier access.
func StoreRelease64(addr *uint64, val uint64) { atomic.StoreUint64(addr, val) }

// StoreRelaxed32 stores val.
func StoreRelaxed32(addr *uint32, val uint32) { atomic.StoreUint32(addr, val) }

// LoadRelaxed32 loads *addr, and is a compiler fence.
func LoadRelaxed32(addr *uint32) uint32 { return atomic.LoadUint32(addr) }

// CompilerFence is a call, which the compiler moves no access across.
func CompilerFence() { opaque() }

// ReadFence is a full fence.
func ReadFence() { FullFence() }

// WriteFence is a full fence.
func WriteFence() { FullFence() }

// ReleaseFence is a full fence.
func ReleaseFence() { FullFence() }

// FullFence orders plain accesses too, such as those to mapped memory. The add is a release, which
// comes after all that is earlier. The load is an acquire, which comes before all that is later. And the two stay in
// order, being sequentially consistent. The add alone would do on x86, but on Arm without LSE a later load can pass it.
func FullFence() {
	var word uint32
	race.Disable() // a reused address would order unrelated goroutines
	atomic.AddUint32(&word, 0)
	atomic.LoadUint32(&word)
	race.Enable()
}

// Poll tries at most polls times to change *addr from 0 to 1, with one delay between tries.
func Poll(a Acquire, d Delay, addr *uint32, polls int) bool { return pollGo(a, d, addr, polls) }
