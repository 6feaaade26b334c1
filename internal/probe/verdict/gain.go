package verdict

import (
	"cmp"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/stats"
)

// A Gain says where one side of a contest is ahead. It looks along each condition in turn, from the cell of the largest lead.
type Gain struct {
	Variant string `json:"variant"`
	Cell    string `json:"cell"`
	// Workers are the fewest and the most with which it is ahead.
	Workers [2]int `json:"workers"`
	// HoldNs are the shortest and the longest hold with which it is ahead, or seems to be.
	HoldNs [2]time.Duration `json:"hold_ns"`
	// Beyond is what the longer holds show for it, if there are any. SameFromNs is the first of them that is the same.
	Beyond     stats.Word    `json:"beyond,omitempty"`
	SameFromNs time.Duration `json:"same_from_ns,omitempty"`

	Best  Reading `json:"-"`
	Leads int     `json:"-"` // the number of cells in which it is ahead
	// These differ from Best's cell in the hold; in the think time, and perhaps the hold; and in the distance.
	Shorter, Longer, OtherThinks, OtherDistances Readings `json:"-"`
}

// gains has one for each side that is ahead anywhere, the leader's first.
func (c *Contest) gains() (gains []Gain) {
	for _, side := range []string{c.Leader(), c.Other(c.Leader())} {
		if c.Leader() != "" && c.Best(side) != nil {
			gains = append(gains, c.gain(side))
		}
	}
	return gains
}

func (c *Contest) gain(side string) Gain {
	var all Readings // with the side on top
	for _, r := range c.Readings {
		r.Interval = c.as(side, r)
		all = append(all, r)
	}
	best := all.furthest(stats.Faster)
	at := best.Cell.Conditions()
	g := Gain{Variant: side, Cell: best.Cell.Name, Best: *best, Workers: [2]int{at.Workers, at.Workers}, HoldNs: [2]time.Duration{at.Hold, at.Hold}}
	for _, r := range all.Where(func(r Reading) bool { return r.Is(stats.Faster) }) {
		if g.Leads++; r.Cell.Mode == at.Mode {
			g.Workers = [2]int{min(g.Workers[0], r.Cell.Workers), max(g.Workers[1], r.Cell.Workers)}
		}
	}
	// The holds are searched with only some numbers of workers, so go by the one of these that has the most loads.
	loadsWith := func(workers int) Readings {
		return all.Where(func(r Reading) bool {
			want, other := at, r.Cell.Conditions()
			want.Workers, want.Hold, want.Think = workers, other.Hold, other.Think
			return other == want && r.Cell.Level == best.Cell.Level && r.Known()
		})
	}
	here := loadsWith(at.Workers)
	for _, workers := range g.Workers {
		if there := loadsWith(workers); len(there) > len(here) && slices.ContainsFunc(there, g.leadsLikeBest) {
			here = there
		}
	}
	g.OtherThinks = here.Where(func(r Reading) bool { return r.Cell.Conditions().Think != at.Think })
	g.OtherDistances = all.Where(func(r Reading) bool {
		other := r.Cell.Conditions()
		other.Pin = at.Pin
		return other == at && r.Cell.Level != best.Cell.Level
	})
	g.followHolds(here.Where(func(r Reading) bool { return r.Cell.Conditions().Think == at.Think }))
	return g
}

// leadsLikeBest reports whether a reading is a lead with the load of the largest.
func (g *Gain) leadsLikeBest(r Reading) bool {
	return r.Is(stats.Faster) && r.Cell.Hold == g.Best.Cell.Hold && r.Cell.Think == g.Best.Cell.Think
}

// followHolds finds where the gain ends, among readings that differ only in the hold.
func (g *Gain) followHolds(line Readings) {
	hold := func(r Reading) time.Duration { return r.Cell.Conditions().Hold }
	slices.SortFunc(line, func(a, b Reading) int { return cmp.Compare(hold(a), hold(b)) })
	// A gain that fades passes through the margin, so near its end no interval can be all beyond that.
	seemsAhead := func(r Reading) bool { return r.Mean > margin && r.Lo > 0 }
	first := slices.IndexFunc(line, g.leadsLikeBest)
	last := first
	for i := first; i < len(line) && !line[i].Is(stats.Same) && !line[i].Is(stats.Slower); i++ {
		if seemsAhead(line[i]) {
			last = i
		}
	}
	for first > 0 && seemsAhead(line[first-1]) {
		first--
	}
	g.HoldNs, g.Shorter, g.Longer = [2]time.Duration{hold(line[first]), hold(line[last])}, line[:first], line[last+1:]
	if g.Beyond = g.Longer.Show(); g.Beyond == stats.Same {
		g.SameFromNs = hold(g.Longer.Where(func(r Reading) bool { return r.Is(stats.Same) })[0])
	}
}

// Show sums readings up: a lead if there is one, or else "same" if some are and none of the others is required. It is "" for none.
func (rs Readings) Show() stats.Word {
	some := func(w stats.Word) bool { return slices.ContainsFunc(rs, func(r Reading) bool { return r.Is(w) }) }
	switch {
	case len(rs) == 0:
		return ""
	case some(stats.Faster):
		return stats.Faster
	case some(stats.Slower):
		return stats.Slower
	case some(stats.Same) && !slices.ContainsFunc(rs.Unresolved(), func(r Reading) bool { return r.Required }):
		return stats.Same
	}
	return stats.Unknown
}
