package runner

import (
	"fmt"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A plannedCell is a cell, and how to measure it.
type plannedCell struct {
	harness.Setup
	tier int
	real bool // one of the question's RealLoads
	// gauge is the two CPUs between which to time a cache line. They are equal if there are none.
	gauge [2]int
}

// cross multiplies cells by an axis, or by the user's values, which are all essential.
func cross[T comparable](cells []plannedCell, given []T, axis func(plannedCell) Axis[T], set func(*plannedCell, T)) []plannedCell {
	var out []plannedCell
	for _, c := range cells {
		tiers := axis(c)
		if len(given) > 0 {
			tiers = Axis[T]{given}
		}
		if len(tiers) == 0 {
			out = append(out, c)
		}
		var seen []T
		for tier, values := range tiers {
			for _, v := range values {
				if slices.Contains(seen, v) {
					continue
				}
				next := c
				next.tier += tier
				set(&next, v)
				seen, out = append(seen, v), append(out, next)
			}
		}
	}
	return out
}

func fixed[T comparable](a Axis[T]) func(plannedCell) Axis[T] {
	return func(plannedCell) Axis[T] { return a }
}

// grid returns every cell of a question, whatever the time.
func (p *Plan) grid(q *Question, o Options) ([]plannedCell, error) {
	topology := p.machine.Topology
	cells := cross([]plannedCell{{}}, topology.Kinds(), fixed[string](nil), func(c *plannedCell, kind string) { c.Core = kind })
	available := func(c plannedCell) int {
		if c.Core == "" {
			return p.machine.CPUs
		}
		return min(p.machine.CPUs, len(topology.OfKind(c.Core)))
	}
	cells = cross(cells, o.CPUs, func(c plannedCell) Axis[int] { return Axis[int]{{available(c)}} }, func(c *plannedCell, n int) { c.CPUs = n })
	cells = slices.DeleteFunc(cells, func(c plannedCell) bool { return c.CPUs > available(c) })
	if len(cells) == 0 {
		return nil, fmt.Errorf("each kind of core is measured apart, and no kind has %d CPUs", slices.Min(o.CPUs))
	}
	cells = cross(cells, o.Modes, fixed(q.Modes), func(c *plannedCell, mode string) { c.Mode = mode })
	real := realLoads(cells, q, o)
	cells = cross(cells, nil, fixed(q.Extras), func(c *plannedCell, extra string) { c.Extra = extra })
	cells = cross(cells, o.Holds, fixed[time.Duration](nil), func(c *plannedCell, d time.Duration) { c.Hold = d })
	cells = cross(cells, o.Thinks, fixed(q.Thinks), func(c *plannedCell, d time.Duration) {
		c.Think = d
		if d != 0 && len(o.Holds) == 0 && len(o.Thinks) == 0 {
			c.Hold = q.Hold
		}
	})
	cells = cross(cells, o.Workers, func(c plannedCell) Axis[int] { return q.Workers(c.CPUs) }, func(c *plannedCell, n int) { c.Workers = n })
	cells = append(cells, real...)
	cells = cross(cells, nil, func(c plannedCell) Axis[string] { return p.placements(c, o) }, func(c *plannedCell, pin string) { c.Pin = pin })

	var out []plannedCell
	for _, c := range cells {
		limit := map[string]int{harness.Goroutine: MaxWorkers, harness.Thread: MaxThreads, harness.Process: MaxProcesses}[c.Mode]
		asked := len(o.Workers) > 0
		if c.Workers > limit && asked && c.tier == 0 {
			return nil, fmt.Errorf("%d workers: %s mode allows 1 to %d", c.Workers, c.Mode, limit)
		}
		// A default grid does not ask the kernel to rotate hundreds of workers on each CPU.
		const maxPerCPU = 128
		if c.Workers > limit || !asked && c.Mode != harness.Goroutine && c.Workers > maxPerCPU*c.CPUs {
			continue
		}
		if o.Skip[c.Cell] {
			continue
		}
		if q.Slice != nil {
			c.MinSlice = q.Slice(c.Cell)
		}
		p.place(&c, o)
		out = append(out, c)
	}
	return out, nil
}

// realLoads crosses cells with a question's real loads. The user's workers replace their own.
func realLoads(cells []plannedCell, q *Question, o Options) []plannedCell {
	if q.RealLoads == nil || len(o.Holds) > 0 || len(o.Thinks) > 0 {
		return nil
	}
	cells = cross(cells, nil, func(c plannedCell) Axis[RealLoad] { return q.RealLoads(c.CPUs) }, func(c *plannedCell, l RealLoad) {
		c.Workers, c.Hold, c.Think, c.Extra, c.real = l.Workers, l.Hold, l.Think, l.Extra, true
	})
	var distinct []plannedCell
	for _, c := range cross(cells, o.Workers, fixed[int](nil), func(c *plannedCell, n int) { c.Workers = n }) {
		if !slices.ContainsFunc(distinct, func(other plannedCell) bool { return other.Cell == c.Cell }) {
			distinct = append(distinct, c)
		}
	}
	return distinct
}

// cost estimates the time for one variant's part in a round.
func (c plannedCell) cost() time.Duration {
	if c.real {
		return 2 * c.Cost()
	}
	return c.Cost()
}

// placements says how to place a cell's workers. Where the kernel could put them
// either on one cache or on several, and the winner may change with that, it is both.
func (p *Plan) placements(c plannedCell, o Options) Axis[string] {
	switch {
	case o.Pin != "":
		return Axis[string]{{o.Pin}}
	case affinity.Supported && len(o.CPUs) == 0 && c.Contended() && !c.Oversubscribed() && p.machine.Topology.OfKind(c.Core).Separable(c.Workers):
		return Axis[string]{{host.Near, host.Spread}}
	}
	return nil
}

// place chooses the CPUs that a cell is confined to, and those of its gauge.
func (p *Plan) place(c *plannedCell, o Options) {
	all := p.machine.Topology.OfKind(c.Core)
	if !affinity.Supported || len(all) < c.CPUs {
		return
	}
	used := all.Order(host.Near)[:c.CPUs]
	switch {
	case c.Pin != "":
		used = all.Order(c.Pin)[:min(c.CPUs, c.Workers)]
	case len(o.CPUs) > 0:
		used = all.Order(host.Compact)[:c.CPUs]
	}
	// That includes a quota below the affinity mask, which limits time and not
	// parallelism: free workers would all run at once, and then all stall.
	if c.Pin != "" || len(used) < len(p.machine.Topology) {
		c.On = used.IDs()
	}
	if c.Contended() && len(used) > 1 && !p.machine.Emulated {
		c.gauge = [2]int(used.Order(host.Spread).IDs()) // the furthest apart
	}
}
