package runner

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/affinity"
	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/host"
	"github.com/spinwright/spinwright/internal/results"
	"github.com/spinwright/spinwright/internal/verdict"
)

// A Plan is what a run will measure. It depends on the options and the
// machine's description alone, so two runs can be compared cell for cell.
type Plan struct {
	machine host.Machine
	options Options
	parts   []*part
	// Thinned counts the default cells that were left out for lack of time.
	Thinned int
	// Need is the least time in which the essential cells could be judged.
	Need time.Duration
}

// A part is one question's share of a plan.
type part struct {
	*Question
	variants []Variant // with the control
	cells    []plannedCell
	after    *part
	data     *results.Question
}

type plannedCell struct {
	harness.Cell
	cpus []int // where to confine it, if anywhere
	tier int
}

// round estimates the time for one sample of every variant.
func (p *part) round(c plannedCell) time.Duration {
	return time.Duration(len(p.variants)) * (c.Cost() + p.Setup)
}

// An optional cell is added only if every cell can still have this many rounds.
// With fewer, only gross differences would be significant.
const comfortableRounds = 12

// NewPlan checks the options and fits the grid to the time. Its errors are the user's.
func NewPlan(m host.Machine, o Options, questions []*Question) (*Plan, error) {
	if len(questions) == 0 {
		return nil, errors.New("there is no question to measure")
	}
	if err := o.validate(questions, m.CPUs); err != nil {
		return nil, err
	}
	if o.Pin != "" && o.Pin != host.Compact && o.Pin != host.Spread {
		return nil, fmt.Errorf("no placement %q; want compact or spread", o.Pin)
	}
	if (o.Pin != "" || len(o.CPUs) > 0) && (!affinity.Supported || len(m.Topology) == 0) {
		return nil, fmt.Errorf("probe cannot pin threads on %s, so it cannot place workers or limit CPUs", m.OS)
	}
	o.Time = cmp.Or(o.Time, DefaultTime)
	p := &Plan{machine: m, options: o}
	var followers []*part
	for _, q := range questions {
		first, err := p.newPart(q, o)
		if err != nil {
			return nil, err
		}
		if first == nil {
			continue
		}
		p.parts = append(p.parts, first)
		if q.Then != nil && (len(o.Variants) == 0 || o.Confirm) && !m.Emulated {
			o := o
			o.Modes, o.Variants, o.Baseline = nil, nil, ""
			then, err := p.newPart(q.Then, o)
			if err != nil {
				return nil, err
			}
			then.after, followers = first, append(followers, then)
		}
	}
	if len(p.parts) == 0 {
		return nil, errors.New("the chosen variants are only references; add one that can win")
	}
	p.parts = append(p.parts, followers...)
	p.thin()
	return p, nil
}

// newPart returns nil if the options leave q no variant that can win.
func (p *Plan) newPart(q *Question, o Options) (*part, error) {
	variants := slices.DeleteFunc(slices.Clone(q.Variants), func(v Variant) bool {
		return len(o.Variants) > 0 && !slices.Contains(o.Variants, v.Name) && v.Name != o.Baseline
	})
	twin := slices.IndexFunc(variants, func(v Variant) bool { return v.Name == q.Control })
	if twin < 0 {
		if twin = slices.IndexFunc(variants, func(v Variant) bool { return !v.Reference }); twin < 0 {
			return nil, nil
		}
	}
	control := variants[twin]
	control.Name += results.ControlSuffix
	cells, err := p.grid(q, o)
	return &part{Question: q, variants: append(variants, control), cells: cells}, err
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
				if !slices.Contains(seen, v) {
					next := c
					next.tier += tier
					set(&next, v)
					seen, out = append(seen, v), append(out, next)
				}
			}
		}
	}
	return out
}

func fixed[T comparable](a Axis[T]) func(plannedCell) Axis[T] {
	return func(plannedCell) Axis[T] { return a }
}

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
	if cells = slices.DeleteFunc(cells, func(c plannedCell) bool { return c.CPUs > available(c) }); len(cells) == 0 {
		return nil, fmt.Errorf("each kind of core is measured apart, and no kind has %d CPUs", slices.Min(o.CPUs))
	}
	cells = cross(cells, o.Modes, fixed(q.Modes), func(c *plannedCell, mode string) { c.Mode = mode })
	cells = cross(cells, nil, fixed(q.Extras), func(c *plannedCell, extra string) { c.Extra = extra })
	cells = cross(cells, o.Holds, fixed[time.Duration](nil), func(c *plannedCell, d time.Duration) { c.Hold = d })
	cells = cross(cells, o.Thinks, fixed(q.Thinks), func(c *plannedCell, d time.Duration) { c.Think = d })
	cells = cross(cells, o.Workers, func(c plannedCell) Axis[int] { return q.Workers(c.CPUs) }, func(c *plannedCell, n int) { c.Workers = n })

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
		if c.Pin = o.Pin; c.Pin != "" || c.Core != "" || len(o.CPUs) > 0 {
			n := c.CPUs
			if c.Pin != "" {
				n = min(n, c.Workers)
			}
			c.cpus = topology.OfKind(c.Core).Order(c.Pin).IDs()[:n]
		}
		out = append(out, c)
	}
	return out, nil
}

// thin keeps the essential cells, and then whole tiers of each question while they fit.
func (p *Plan) thin() {
	cost := func(q *part, tier int) (sum time.Duration) {
		for _, c := range q.cells {
			if c.tier == tier {
				sum += q.round(c)
			}
		}
		return sum
	}
	var round time.Duration
	for _, q := range p.parts {
		round += cost(q, 0)
	}
	p.Need = (round*verdict.MinRounds*11/10 + time.Second).Truncate(time.Second)
	if round*verdict.MinRounds*11/10 <= p.options.Time {
		p.Need = min(p.Need, p.options.Time)
	}
	const maxTier = 12
	kept := map[*part]int{}
	for tier := 1; tier <= maxTier; tier++ {
		for _, q := range p.parts {
			if more := cost(q, tier); kept[q] == tier-1 && (round+more)*comfortableRounds <= p.options.Time {
				kept[q], round = tier, round+more
			}
		}
	}
	for _, q := range p.parts {
		p.Thinned += len(q.cells)
		q.cells = slices.DeleteFunc(q.cells, func(c plannedCell) bool { return c.tier > kept[q] })
		p.Thinned -= len(q.cells)
		groups := map[harness.Cell]int{}
		group := func(c plannedCell) int {
			c.Workers = 0
			if groups[c.Cell] == 0 {
				groups[c.Cell] = len(groups) + 1
			}
			return groups[c.Cell]
		}
		for _, c := range q.cells {
			group(c)
		}
		slices.SortStableFunc(q.cells, func(a, b plannedCell) int { return cmp.Or(group(a)-group(b), a.Workers-b.Workers) })
	}
}

// Time returns how long the run will take.
func (p *Plan) Time() time.Duration { return p.options.Time }

// TooShort reports whether the time cannot support any conclusion.
func (p *Plan) TooShort() bool { return p.Need > p.options.Time }
