// Package raw gives the library one name for each primitive on every platform.
// It picks among the functions in arch by CPU feature, or falls back on
// sync/atomic. Under the race detector every access to memory goes through
// sync/atomic, so that the detector sees it.
package raw

import (
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

// LinePad is the distance that keeps two variables from sharing a cache line,
// or a pair of lines that the CPU fetches together.
const LinePad = max(128, cacheLine)

// An Acquire is a way to take a lock word.
type Acquire uint8

// The ways to take a lock word.
const (
	TAS  Acquire = iota // exchange
	TTAS                // load, then exchange if it looks free
	CAS                 // compare-and-swap
)

// AcquireNames is indexed by Acquire.
var AcquireNames = [...]string{"tas", "ttas", "cas"}

// A Delay is what a loop does between polls.
type Delay uint8

// The delays. Package delay exports these numbers.
const (
	None Delay = iota
	Loop
	Pause
	TPause
	Yield
	ISB
	SB
	WFE
)

// DelayNames is indexed by Delay.
var DelayNames = [...]string{"none", "loop", "pause", "tpause", "yield", "isb", "sb", "wfe"}

// Delays lists the delays that this CPU and build can run.
func Delays() []Delay {
	var ds []Delay
	for d := range Delay(len(DelayNames)) {
		if d.Supported() {
			ds = append(ds, d)
		}
	}
	return ds
}

// A Pair is an acquire with a delay.
type Pair struct {
	Acquire Acquire
	Delay   Delay
}

// String returns a name such as "ttas+pause".
func (p Pair) String() string { return AcquireNames[p.Acquire] + "+" + DelayNames[p.Delay] }

// Pairs lists every pair that this CPU and build can run. It is the registry
// behind tas.Variants, the tests and probe.
func Pairs() []Pair {
	var ps []Pair
	for a := range Acquire(len(AcquireNames)) {
		for _, d := range Delays() {
			ps = append(ps, Pair{a, d})
		}
	}
	return ps
}

// StoreReleaseWord is the release store of the platform's own width.
func StoreReleaseWord(addr *uintptr, val uintptr) {
	if unsafe.Sizeof(val) == 8 {
		StoreRelease64((*uint64)(unsafe.Pointer(addr)), uint64(val))
	} else {
		StoreRelease32((*uint32)(unsafe.Pointer(addr)), uint32(val))
	}
}

// Checkpoint lets the runtime preempt the caller. A loop around assembly needs
// one: the preemption signal is ignored in assembly, and only the stack check
// of a function that makes a call notices the request.
//
//go:noinline
func Checkpoint() { opaque() }

//go:noinline
func opaque() {}

// Inline calls f. It lets a fast path with two calls in it be inlined: the
// compiler charges a function little for a closure, and then inlines a closure
// that is called once. That saves the stores of a call frame, which the next
// locked instruction would have to wait for. A test checks that it still works.
func Inline(f func()) { f() }

var costs [len(DelayNames)]atomic.Int32

// Cost returns how long one delay takes. The first call for a kind measures
// it, in some tens of microseconds.
func (d Delay) Cost() time.Duration {
	if c := costs[d].Load(); c != 0 {
		return time.Duration(c)
	}
	const batch = 64
	best := time.Second
	for range 5 { // an interrupt only ever adds time
		w := clock.Start()
		for range batch {
			d.Spin()
		}
		best = min(best, w.Elapsed())
	}
	c := max(best/batch, 1)
	costs[d].Store(int32(c))
	return c
}

// SpinFor runs as many delays as take about t, without reading a clock.
func (d Delay) SpinFor(t time.Duration) {
	for n := max(1, t/d.Cost()); n > 0; n-- {
		d.Spin()
	}
}

// Polls returns how many polls keep one call of Poll within about 10 µs.
// WFE is exempt from that bound, and sleeps once a call.
func (d Delay) Polls() int {
	if d == WFE {
		return 2
	}
	const contendedPoll = 200 * time.Nanosecond // the line comes from another core
	return max(2, int(10*time.Microsecond/(d.Cost()+contendedPoll)))
}

// pollGo is Poll without assembly atomics.
func pollGo(a Acquire, d Delay, addr *uint32, polls int) bool {
	for {
		switch {
		case a == CAS:
			if atomic.CompareAndSwapUint32(addr, 0, 1) {
				return true
			}
		case a == TAS || atomic.LoadUint32(addr) == 0:
			if atomic.SwapUint32(addr, 1) == 0 {
				return true
			}
		}
		if polls--; polls <= 0 {
			return false
		}
		d.Spin()
	}
}
