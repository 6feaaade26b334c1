package compare

import "math"

// mayBeRounding reports whether a change is one step of go test's, which rounds memory down: 9.99 and 10.00 print as 9 and 10.
func (r *Row) mayBeRounding() bool {
	if !r.IsMemory() || math.Abs(*r.New-*r.Old) > 1 {
		return false
	}
	if r.Unit == "allocs/op" && r.Exact && (r.bytes == nil || r.bytes.showsAllocation()) {
		return false
	}
	oneStepInAll := max(r.most[0], r.most[1])-min(r.least[0], r.least[1]) <= 1
	return oneStepInAll || *r.Old == 0 || r.LooksWorse()
}

// showsAllocation reports whether a row of bytes moved as it does when every operation gains or loses an allocation.
func (r *Row) showsAllocation() bool {
	return r.most[0] == 0 || r.most[1] == 0 || r.least[1]-r.most[0] > 1 || r.least[0]-r.most[1] > 1
}

// mayBeOverhead reports whether all that a sample may have gained or lost is a few goroutines and threads, which the
// runtime makes as it needs them. Over the second that go test runs for they round to nothing. Over a few iterations they do not.
func (r *Row) mayBeOverhead() bool {
	overhead := map[string]float64{"B/op": 4096, "allocs/op": 8}[r.Unit]
	return r.iterations > 0 && max(-r.change.Lo, r.change.Hi)**r.Old*float64(r.iterations) < overhead
}
