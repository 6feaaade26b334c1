package runner

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Plan is what a run will measure. It depends on the options and the
// machine's description alone, so two runs can be compared cell for cell.
type Plan struct {
	machine host.Machine
	options Options
	parts   []*part
	gauge   func(a, b int) (lineNs float64, err error)
	shuffle func(n int) []int // the order of a round's variants
	// Need is the least time in which the essential cells could be judged.
	Need time.Duration
}

// A part is one question's share of a plan.
type part struct {
	*Question
	variants []Variant // with the control
	anchor   int       // the control's twin, which runs in every round
	cells    []plannedCell
	leftOut  []plannedCell // default cells that do not fit the time
	after    *part
	data     *results.Question
}

// NewPlan checks the options and fits the grid to the time. Its errors are the user's.
func NewPlan(m host.Machine, o Options, questions []*Question) (*Plan, error) {
	if len(questions) == 0 {
		return nil, errors.New("there is no question to measure")
	}
	if (o.Pin != "" || len(o.CPUs) > 0) && (!affinity.Supported || len(m.Topology) == 0) {
		return nil, fmt.Errorf("probe cannot pin threads on %s, so it cannot place workers or limit CPUs", m.OS)
	}
	if err := o.validate(questions, m.CPUs); err != nil {
		return nil, err
	}
	if o.Pin != "" && !slices.Contains(host.Placements, o.Pin) {
		return nil, fmt.Errorf("no placement %q; want near, compact or spread", o.Pin)
	}
	o.Time = cmp.Or(o.Time, DefaultTime)
	p := &Plan{machine: m, options: o, gauge: gauge, shuffle: rand.Perm}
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
	return &part{Question: q, variants: append(variants, control), anchor: twin, cells: cells}, err
}

// survey estimates the time in which a cell gets the fewest rounds that can be judged.
func (p *part) survey(c plannedCell) time.Duration {
	return stats.MinValues * time.Duration(len(p.variants)) * (c.cost() + p.Setup)
}

// surveyShare is the part of the time that optional cells may fill with their first
// rounds. The rest goes where a question is open.
const surveyShare = 0.4

// thin keeps the essential cells, and then adds the others one by one, tier by tier, while they fit.
func (p *Plan) thin() {
	var total time.Duration
	optional := map[*part][]plannedCell{}
	var lastTier int
	for _, q := range p.parts {
		optional[q] = slices.Clone(q.cells)
		q.cells = slices.DeleteFunc(q.cells, func(c plannedCell) bool { return c.tier > 0 })
		for _, c := range q.cells {
			total += q.survey(c)
		}
		for _, c := range optional[q] {
			lastTier = max(lastTier, c.tier)
		}
	}
	essential := total * 11 / 10 // the estimates are rough
	p.Need = (essential + time.Second).Truncate(time.Second)
	if essential <= p.options.Time {
		p.Need = min(p.Need, p.options.Time)
	}
	for tier := 1; tier <= lastTier; tier++ {
		for _, q := range p.parts {
			for _, c := range optional[q] {
				switch {
				case c.tier != tier:
				case float64(total+q.survey(c)) <= surveyShare*float64(p.options.Time):
					total += q.survey(c)
					q.cells = append(q.cells, c)
				default:
					q.leftOut = append(q.leftOut, c)
				}
			}
		}
	}
	for _, q := range p.parts {
		sortCells(q.cells, optional[q])
		sortCells(q.leftOut, optional[q])
	}
}

// sortCells puts together the cells that differ only in workers, in the order of the grid.
func sortCells(cells, grid []plannedCell) {
	group := func(c plannedCell) int {
		return slices.IndexFunc(grid, func(other plannedCell) bool {
			other.Workers = c.Workers
			return other.Cell == c.Cell
		})
	}
	slices.SortStableFunc(cells, func(a, b plannedCell) int { return cmp.Or(group(a)-group(b), a.Workers-b.Workers) })
}

// TooShort reports whether the time cannot support any conclusion.
func (p *Plan) TooShort() bool { return p.Need > p.options.Time }
