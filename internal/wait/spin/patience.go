package spin

import "time"

// Patience is one end of a queue between goroutines, as its calls wait for the other end.
// The caller does the locking.
//
// A lock's holder is probably running. A queue's other end may be idle, or waiting for this
// very CPU, and nothing tells which. So an end goes by how its last spins ended:
//
//  1. Only one of its calls spins at a time.
//  2. After a spin in vain it lets some waits go by without, twice as many each time.
//  3. If it moved one item since it last waited, somebody may be waiting for an answer, and it
//     polls finely. If it moved many, it first lets the other end get ahead, so that the two do
//     not pass the same cache lines back and forth for every item.
//
// All of this decides only how long a wait takes.
type Patience struct {
	spinning bool
	skips    int    // waits that are yet to go by
	penalty  int    // the skips after the last spin
	waitedAt uint32 // the end's count of items
}

// A Plan is how one call spins.
type Plan struct{ lead, limit time.Duration }

// Begin reports whether to spin, for an end that has moved so many items. If so, End must follow.
func (p *Patience) Begin(moved uint32, capacity int) (Plan, bool) {
	run := min(moved-p.waitedAt, uint32(capacity))
	p.waitedAt = moved
	if Off || !Parallel() || p.spinning {
		return Plan{}, false
	}
	if p.skips > 0 {
		p.skips--
		return Plan{}, false
	}
	p.spinning = true
	plan := Plan{limit: holdLimit}
	if run > 1 {
		plan.lead = min(time.Duration(run)*leadPerItem, time.Duration(capacity)*leadPerSlot, longestLead)
	}
	return plan, true
}

// End records whether the other end moved.
func (p *Patience) End(succeeded bool) {
	p.spinning = false
	if succeeded {
		p.penalty = 0
		return
	}
	p.skips = p.penalty
	p.penalty = min(2*p.penalty+1, mostSkips)
}

// Poll calls try until it succeeds, or the plan's time is spent.
func (p Plan) Poll(try func() bool) bool {
	if p.lead > 0 {
		Pause(p.lead)
	}
	for waited := p.lead; waited < p.limit; {
		if try() {
			return true
		}
		gap := max(firstGap, waited/gapsPerWait)
		Pause(gap)
		waited += gap
	}
	return try()
}
