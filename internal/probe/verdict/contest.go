package verdict

import (
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/results"
)

// A State says how a comparison of two variants over all cells came out.
type State string

// The states.
const (
	// Depends: each is over 5% better somewhere.
	Depends State = "depends"
	// Settled: one is, and its losing by over 5% is excluded in every required cell.
	Settled State = "settled"
	// Equal: neither is, and every required cell is within 5%.
	Equal State = "equal"
	// Open is anything else.
	Open State = "open"
)

// A reading is a contest's interval in one cell.
type reading struct {
	interval
	cell *Cell
	// required is set where a doubt holds the state open: up to the CPU count, and
	// at a distance that was met for long enough.
	required bool
	brief    bool
}

// A contest is two variants over many cells. The answers, the winner, its ties
// and the recommendation are all read from contests, so they cannot disagree.
type contest struct {
	a, b     string
	readings []reading // of a's throughput over b's
	state    State
	pick     string   // a, b or ""
	aBest    *reading // where a is furthest ahead beyond doubt, if anywhere
	bBest    *reading
}

func newContest(cells []*Cell, a, b string) *contest {
	c := &contest{a: a, b: b, state: Open}
	// If every cell is oversubscribed, those are what was asked about.
	fitting := slices.ContainsFunc(cells, func(c *Cell) bool { return !c.Conditions().Oversubscribed() })
	for _, cell := range cells {
		r := reading{interval: cell.compare(a, b), cell: cell}
		r.brief = !r.resolved() && cell.metBriefly(a, b)
		r.required = !r.brief && (!fitting || !cell.Conditions().Oversubscribed())
		c.readings = append(c.readings, r)
	}
	c.aBest, c.bBest = furthest(c.readings)
	switch {
	case c.aBest != nil && c.bBest != nil:
		c.state, c.pick = Depends, a
		if -c.bBest.mean > c.aBest.mean {
			c.pick = b
		}
	case c.aBest != nil && c.mayLose(a) <= margin:
		c.state, c.pick = Settled, a
	case c.bBest != nil && c.mayLose(b) <= margin:
		c.state, c.pick = Settled, b
	case c.aBest == nil && c.bBest == nil && len(cells) > 0 && max(c.mayLose(a), c.mayLose(b)) <= margin:
		c.state = Equal
	}
	return c
}

// furthest returns each side's largest lead that is beyond doubt, or nil.
func furthest(readings []reading) (a, b *reading) {
	for i := range readings {
		r := &readings[i]
		if r.faster() && (a == nil || r.mean > a.mean) {
			a = r
		}
		if r.slower() && (b == nil || r.mean < b.mean) {
			b = r
		}
	}
	return a, b
}

// as returns a reading with the side's throughput on top.
func (c *contest) as(side string, r *reading) interval {
	if side == c.b {
		return r.inverse()
	}
	return r.interval
}

// mayLose returns the most that a side could lose in a required cell, as a logarithm.
func (c *contest) mayLose(side string) (most float64) {
	for i := range c.readings {
		if r := &c.readings[i]; r.required {
			most = max(most, -c.as(side, r).lo)
		}
	}
	return most
}

// best returns the side's largest lead that is beyond doubt, or nil.
func (c *contest) best(side string) *reading {
	if side == c.a {
		return c.aBest
	}
	return c.bBest
}

// leader returns the pick, or else the only side that is ahead anywhere, or "".
func (c *contest) leader() string {
	switch {
	case c.pick != "":
		return c.pick
	case c.aBest != nil:
		return c.a
	case c.bBest != nil:
		return c.b
	}
	return ""
}

// outranks reports whether a side is the better choice however the doubts come out:
// it is settled, or it surely gains more somewhere than it could lose anywhere.
func (c *contest) outranks(side string) bool {
	if c.state == Depends || c.leader() != side {
		return false
	}
	return c.state == Settled || c.as(side, c.best(side)).lo > c.mayLose(side)
}

// unresolved lists the readings that are neither faster, slower nor the same.
func (c *contest) unresolved() []reading {
	return slices.DeleteFunc(slices.Clone(c.readings), reading.resolved)
}

// widest returns the known reading that reaches furthest from 1, a required one if there is one, or nil.
func (c *contest) widest() (widest *reading) {
	extent := func(r *reading) float64 { return max(r.hi, -r.lo) }
	for i := range c.readings {
		r := &c.readings[i]
		if !r.known() || r.faster() || r.slower() {
			continue
		}
		if widest == nil || r.required && !widest.required || r.required == widest.required && extent(r) > extent(widest) {
			widest = r
		}
	}
	return widest
}

// timeToSettle estimates how long measuring only these two variants would take to
// resolve the required cells. It is zero if none has an interval to go by.
func (c *contest) timeToSettle() time.Duration {
	const (
		samplesARound = 3   // with the control
		overhead      = 1.3 // of starting workers and gauging the line
		longest       = 1000 * time.Hour
	)
	var ns float64
	for _, r := range c.unresolved() {
		if r.required && r.known() {
			slice := median(r.cell.evidence.samples[c.a], func(s results.Sample) float64 { return s.NsPerOp * float64(s.Ops) })
			ns += r.roundsToResolve() * samplesARound * overhead * slice
		}
	}
	return time.Duration(math.Ceil(min(ns, float64(longest))))
}
