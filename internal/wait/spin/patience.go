package spin

import (
	"runtime"
	"time"
)

// Patience is one end of a queue between goroutines, as its calls wait for the other end.
// The caller does the locking.
//
// A lock's holder is probably running. A queue's other end may be running, idle, or waiting
// for this very CPU, and nothing tells which. So an end has three tactics, and leaves out for
// a while each that has just been a waste of time:
//
//  1. Close behind the other end, it lets that get ahead. Or else the two would pass the same
//     cache lines back and forth for every few items.
//  2. With nothing to move, it polls.
//  3. Then it yields, which lets a goroutine that it has just woken answer.
//
// Only one call polls or yields at a time, and the others sleep at once. All of this decides
// only how long a wait takes.
type Patience struct {
	waiting           bool
	lead, poll, yield tactic
}

type tactic struct {
	skips   int32 // chances that it is yet to let pass
	penalty int32 // the skips after its next failure
}

func (t *tactic) isDue() bool {
	if t.skips == 0 {
		return true
	}
	t.skips--
	return false
}

// learn doubles the skips with each failure in a row, until they make up for what one wastes.
func (t *tactic) learn(wasted time.Duration) {
	if wasted == 0 {
		t.penalty = 0
		return
	}
	t.skips = t.penalty
	t.penalty = min(2*t.penalty+1, int32(wasted/wastePerChance))
}

// Lead is tactic 1, for an end that has found so many units. look counts them again.
func (p *Patience) Lead(found, capacity int, look func() int) {
	enough := min(capacity/ringsPerLead, enoughLead)
	if Off || found >= enough || !Parallel() || !p.lead.isDue() {
		return
	}
	step := time.Duration(enough) * leadPerUnit
	var wasted time.Duration
	for range leadSteps {
		Pause(step)
		before := found
		found = look()
		if found >= enough {
			break
		}
		if found-before < int(step/slowestStream)+1 {
			wasted = leadSteps * step
			break
		}
	}
	p.lead.learn(wasted)
}

// A Plan is how one call waits, and then how that went.
type Plan struct {
	polls, yields bool

	pollsWasted, yieldsTook time.Duration
}

// Begin reports whether to wait before sleeping. If so, End must follow.
func (p *Patience) Begin() (plan Plan, worthIt bool) {
	if Off || p.waiting {
		return plan, false
	}
	plan.polls, plan.yields = Parallel() && p.poll.isDue(), p.yield.isDue()
	p.waiting = plan.polls || plan.yields
	return plan, p.waiting
}

// Wait is tactics 2 and 3. It needs no lock, and returns early if moved returns true.
func (p *Plan) Wait(moved func() bool) {
	if p.polls {
		if pollQueue(moved) {
			return
		}
		p.pollsWasted = queuePollLimit
	}
	if !p.yields {
		return
	}
	start := origin.Elapsed()
	for range yieldsPerWait {
		runtime.Gosched()
		if moved() {
			break
		}
	}
	p.yieldsTook = origin.Elapsed() - start
}

// End learns from a Plan that has been carried out.
func (p *Patience) End(plan Plan) {
	p.waiting = false
	if plan.polls {
		p.poll.learn(plan.pollsWasted)
	}
	if plan.yieldsTook > slowYield {
		// The caller was put behind goroutines that compute. That costs too much to try again soon.
		p.yield.skips = int32(min(plan.yieldsTook, time.Second) / wastePerChance)
	}
}

func pollQueue(moved func() bool) bool {
	for waited := time.Duration(0); !moved(); {
		if waited > queuePollLimit {
			return false
		}
		gap := max(firstGap, waited/gapsPerWait)
		Pause(gap)
		waited += gap
	}
	return true
}
