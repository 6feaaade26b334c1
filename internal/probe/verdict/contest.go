package verdict

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
)

// margin is the least difference that matters, as a logarithm.
var margin = math.Log1p(stats.Margin)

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

// A Reading is one variant's throughput over another's in one cell, as a logarithm.
type Reading struct {
	stats.Interval
	Cell *Cell
	// Required is set where a doubt holds the state open: up to the CPU count, at
	// a distance that was met for long enough, and not in the search for the end of a gain.
	Required bool
	// Brief is set if it is open only since the CPUs were at this distance for too little of the run.
	Brief bool
}

// Is reports whether the reading shows this.
func (r Reading) Is(w stats.Word) bool { return r.Word(margin) == w }

// Lead is how much more throughput the variant that is ahead has, as a fraction.
func (r Reading) Lead() float64 { return math.Expm1(math.Abs(r.Mean)) }

// Readings are of the same two variants.
type Readings []Reading

// Where returns those that keep accepts.
func (rs Readings) Where(keep func(Reading) bool) Readings {
	return slices.DeleteFunc(slices.Clone(rs), func(r Reading) bool { return !keep(r) })
}

// Unresolved returns those that are neither faster, slower nor the same.
func (rs Readings) Unresolved() Readings {
	return rs.Where(func(r Reading) bool { return r.Is(stats.Unknown) })
}

// furthest returns the largest lead that is beyond doubt, or nil. The search for the end of
// a gain moves on while its intervals are wide, so its cells come last.
func (rs Readings) furthest(lead stats.Word) *Reading {
	leads := rs.Where(func(r Reading) bool { return r.Is(lead) })
	if len(leads) == 0 {
		return nil
	}
	return new(slices.MaxFunc(leads, func(a, b Reading) int {
		return cmp.Or(compareBools(b.Cell.Searched, a.Cell.Searched), cmp.Compare(a.Lead(), b.Lead()))
	}))
}

// aboutTheMargin reports whether an interval has the margin in it, but shows one side to be ahead, and by under twice that.
func aboutTheMargin(i stats.Interval) bool {
	return i.Word(margin) == stats.Unknown && (i.Lo > 0 || i.Hi < 0) && max(i.Hi, -i.Lo) < 2*margin
}

// Widest returns the known reading with no winner that reaches furthest from 1, a required one if there is one, or nil.
func (rs Readings) Widest() (widest *Reading) {
	extent := func(r *Reading) float64 { return max(r.Hi, -r.Lo) }
	for i := range rs {
		r := &rs[i]
		if !r.Known() || r.Is(stats.Faster) || r.Is(stats.Slower) {
			continue
		}
		if widest == nil || r.Required && !widest.Required || r.Required == widest.Required && extent(r) > extent(widest) {
			widest = r
		}
	}
	return widest
}

// A Contest is two variants over many cells. The answers, the winner, its ties
// and the recommendation are all read from contests, so they cannot disagree.
type Contest struct {
	A, B     string
	Readings // of A's throughput over B's
	State    State
	Pick     string   // A, B or ""
	ABest    *Reading // where A is furthest ahead beyond doubt, if anywhere
	BBest    *Reading
}

func newContest(cells []*Cell, a, b string) *Contest {
	c := &Contest{A: a, B: b, State: Open}
	// If every cell is oversubscribed, those are what was asked about.
	fitting := slices.ContainsFunc(cells, func(c *Cell) bool { return !c.Conditions().Oversubscribed() })
	for _, cell := range cells {
		r := Reading{Interval: cell.compare(a, b), Cell: cell}
		if cell.Searched && r.N == 0 {
			continue // the search was for the end of another gain
		}
		r.Brief = r.Is(stats.Unknown) && cell.metBriefly(a, b)
		r.Required = !r.Brief && !cell.Searched && (!fitting || !cell.Conditions().Oversubscribed())
		c.Readings = append(c.Readings, r)
	}
	c.ABest, c.BBest = c.furthest(stats.Faster), c.furthest(stats.Slower)
	switch {
	case c.ABest != nil && c.BBest != nil:
		c.State, c.Pick = Depends, a
		if c.BBest.Lead() > c.ABest.Lead() {
			c.Pick = b
		}
	case c.ABest != nil && c.MayLose(a) <= margin:
		c.State, c.Pick = Settled, a
	case c.BBest != nil && c.MayLose(b) <= margin:
		c.State, c.Pick = Settled, b
	case c.ABest == nil && c.BBest == nil && len(cells) > 0 && max(c.MayLose(a), c.MayLose(b)) <= margin:
		c.State = Equal
	}
	return c
}

// Other returns the variant that is not this one.
func (c *Contest) Other(side string) string {
	if side == c.A {
		return c.B
	}
	return c.A
}

// as returns a reading with the side's throughput on top.
func (c *Contest) as(side string, r Reading) stats.Interval {
	if side == c.B {
		return r.Inverse()
	}
	return r.Interval
}

// MayLose returns the most that a side could lose in a required cell, as a logarithm. It may be infinite.
func (c *Contest) MayLose(side string) (most float64) {
	for _, r := range c.Readings {
		if r.Required {
			most = max(most, -c.as(side, r).Lo)
		}
	}
	return most
}

// Best returns the side's largest lead that is beyond doubt, or nil.
func (c *Contest) Best(side string) *Reading {
	if side == c.A {
		return c.ABest
	}
	return c.BBest
}

// Leader returns the pick, or else the only side that is ahead anywhere, or "".
func (c *Contest) Leader() string {
	switch {
	case c.Pick != "":
		return c.Pick
	case c.ABest != nil:
		return c.A
	case c.BBest != nil:
		return c.B
	}
	return ""
}

// outranks reports whether a side is the better choice however the doubts come out:
// it is settled, or it surely gains more somewhere than it could lose anywhere.
func (c *Contest) outranks(side string) bool {
	if c.State == Depends || c.Leader() != side {
		return false
	}
	return c.State == Settled || c.as(side, *c.Best(side)).Lo > c.MayLose(side)
}

// onTheMargin returns the widest of the readings that hold the state open, if all of those are on the margin.
func (c *Contest) onTheMargin() *Reading {
	doubts := c.Unresolved().Where(func(r Reading) bool { return r.Required && (c.Leader() == "" || -c.as(c.Leader(), r).Lo > margin) })
	if c.State != Open || slices.ContainsFunc(doubts, func(r Reading) bool { return !aboutTheMargin(r.Interval) }) {
		return nil
	}
	return doubts.Widest()
}

// TimeToSettle estimates how long measuring only these two variants would take to
// resolve the required cells. It is zero if none has an interval to go by.
func (c *Contest) TimeToSettle() time.Duration {
	const (
		samplesARound = 3   // with the control
		overhead      = 1.3 // of starting workers and gauging the line
		longest       = 1000 * time.Hour
	)
	var ns float64
	for _, r := range c.Unresolved() {
		if e := r.Cell.evidence; r.Required && r.Known() {
			slice := median(e.samples[c.A], func(s results.Sample) float64 { return s.NsPerOp * float64(s.Ops) })
			ns += r.MoreNeeded(margin, e.comparisons(pairOf(c.A, c.B))) * samplesARound * overhead * slice
		}
	}
	return time.Duration(math.Ceil(min(ns, float64(longest))))
}
