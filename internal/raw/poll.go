package raw

import "sync/atomic"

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
