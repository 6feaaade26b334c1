package harness

import (
	"cmp"
	"sync"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/raw"
)

// A Setup is all that a sample depends on, but for its variant.
type Setup struct {
	Cell
	On       []int         // the CPUs that the workers are confined to, if any
	MinSlice time.Duration // DefaultSlice, if zero
	Round    int
	// Control is set for the second run of a variant in one round.
	Control bool
	// TimesAll times every operation, from the end of Think to the start of Hold and from
	// the end of Hold to the start of Think: round a lock, that is Lock and Unlock. It
	// needs both kinds of work. The clock slows the loop, so only the waits are of use.
	TimesAll bool
}

// DefaultSlice is long beside the millisecond after which Go's locks turn fair.
const DefaultSlice = 5 * time.Millisecond

// Slice returns how long one sample runs. It grows with oversubscription, so that
// workers are preempted in it as they would be in a long run.
func (c Setup) Slice() time.Duration {
	const (
		kernelQuantum = 6 * time.Millisecond // Linux's; see patience for longer ones
		goQuantum     = 10 * time.Millisecond
		minOps        = 20
	)
	perCPU := time.Duration(c.perCPU())
	var turns time.Duration
	switch {
	case c.Load() == Paced: // the workers mostly sleep
		return max(c.MinSlice, minOps*c.Think, time.Duration(c.Workers)*c.Hold)
	case c.Load() == Busy:
		turns = goQuantum * min(4*perCPU, 16) // each of the others takes whole quanta
	case perCPU == 1:
	case c.Mode == Goroutine:
		// Thousands of goroutines take a while just to start and to grow their stacks.
		turns = max(goQuantum*min(perCPU, 8), 100*time.Microsecond*perCPU)
	default:
		turns = kernelQuantum * perCPU
	}
	work := c.Hold + c.Think
	return max(cmp.Or(c.MinSlice, DefaultSlice), turns, minOps*work, time.Duration(c.Workers)*work)
}

// patience returns how long a sample goes on past its start for a worker that has not run.
func (c Setup) patience() time.Duration {
	const (
		slices = 5
		// Windows Server runs a thread for 12 ticks of 15.6 ms before the next gets a turn.
		longestQuantum = 190 * time.Millisecond
		// A worker may have to wait for one turn of the others at the gate, and one after it.
		turns = 2
	)
	return max(slices*c.Slice(), turns*longestQuantum*time.Duration(c.perCPU()-1))
}

// Cost estimates the time for one sample, with starting and stopping its workers.
func (c Setup) Cost() time.Duration {
	return c.Slice() + 300*time.Microsecond + workerCost[c.Mode]*time.Duration(c.Workers)
}

var workerCost = map[string]time.Duration{Goroutine: 5 * time.Microsecond, Thread: 60 * time.Microsecond, Process: 150 * time.Microsecond}

// Layouts is the number of copies of a measured loop. Where its code lies is
// worth up to a fifth of a loop's time, so the copies are aligned differently.
const Layouts = 8

// Layout says which copy to run. Copy n lies about 8n bytes along a cache line. A
// variant takes four in turn, one at each place in a half line. Its control takes
// those in the other half, and so shows what placement is still worth.
func (c Setup) Layout() int {
	const halfLine = Layouts / 2
	layout := [halfLine]int{0, 5, 2, 7}[c.Round%halfLine]
	if c.Control {
		layout ^= halfLine
	}
	return layout
}

// homes is the number of addresses that the rounds take in turn. It has no factor
// in common with Layouts, so that each copy of a loop meets each address.
const homes = 251

// MaxOffset bounds Offset.
const MaxOffset = homes * int(raw.LinePad)

// Offset says where in an arena to put the shared state. An address decides which
// slice of the cache serves a line, and so how fast it moves. With one address for a
// whole round that cancels out, which halves the noise of a comparison.
func (c Setup) Offset() int { return c.Round % homes * int(raw.LinePad) }

var arena struct {
	sync.Mutex
	bytes []byte
}

// Memory returns zeroed bytes at Offset in this process's arena, on lines of
// their own. They are valid until the next call.
func (c Setup) Memory(size int) []byte {
	arena.Lock()
	defer arena.Unlock()
	if need := size + MaxOffset + 2*int(raw.LinePad); len(arena.bytes) < need {
		arena.bytes = make([]byte, need)
	}
	aligned := arena.bytes[-uintptr(unsafe.Pointer(&arena.bytes[0]))%raw.LinePad:]
	mem := aligned[c.Offset():][:size]
	clear(mem)
	return mem
}
