package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/source"
)

// A site is where a cost is charged: the innermost function that is the repository's, its line, and what that was calling.
// A change in the repository is to be looked for there, and not in the allocator or the library that it calls.
// A line is known by its text, since the change may have moved it.
type site struct{ function, line, callee string }

// A place is a line of the repository's.
type place struct {
	source.Line
	position string
}

const mostFunctions = 5

// Growth under this share of all the growth is taken for noise.
const leastShare = 0.1

// costs are an operation's, on one side.
type costs struct {
	sites     map[site]float64
	positions map[site]string
	sources   map[string][]source.Line // that have been read
}

func newCosts() *costs {
	return &costs{map[site]float64{}, map[site]string{}, map[string][]source.Line{}}
}

func (c *costs) add(function, callee string, at place, cost float64) {
	s := site{function, at.Text, callee}
	if cost > c.sites[s] || c.positions[s] == "" { // of lines with one text, the dearest
		c.positions[s] = at.position
	}
	c.sites[s] += cost
}

// doubtOf returns about one standard error of a row's change.
func doubtOf(r *compare.Row) float64 {
	const errorsInInterval = 4
	if r.Unit != compare.Time || r.DeltaInterval == nil {
		return 0
	}
	return (r.DeltaInterval[1] - r.DeltaInterval[0]) / errorsInInterval
}

// growth lists the functions whose cost grew most. An error in the row's change is spread over them
// in proportion to their cost, so they are ordered by the growth that is left without that doubt.
func growth(both [gobuild.Sides]*costs, unit string, doubt float64) (grown []compare.Growth) {
	before, after := both[gobuild.Old].sites, both[gobuild.New].sites
	functions := map[string]*compare.Growth{}
	for _, s := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		functions[s.function] = &compare.Growth{Function: s.function, Unit: unit}
	}
	byCallee := map[site]float64{} // its growth, on any line
	for s, cost := range before {
		functions[s.function].Old += cost
		byCallee[site{function: s.function, callee: s.callee}] -= cost
	}
	lineGrowth := map[string]float64{}
	for s, cost := range after {
		g := functions[s.function]
		g.New += cost
		byCallee[site{function: s.function, callee: s.callee}] += cost
		if grew := cost - before[s]; grew > lineGrowth[s.function] {
			g.Position, lineGrowth[s.function] = both[gobuild.New].positions[s], grew
		}
	}
	calleeGrowth := map[string]float64{}
	for s, grew := range byCallee {
		if g := functions[s.function]; s.callee != "" && grew > (g.New-g.Old)/2 && grew > calleeGrowth[s.function] {
			g.Callee, calleeGrowth[s.function] = s.callee, grew
		}
	}
	var total, largest float64
	for _, g := range functions {
		total, largest = total+max(0, g.New-g.Old), max(largest, g.New-g.Old)
	}
	for _, g := range functions {
		if grew := g.New - g.Old; grew > 0 && grew >= min(largest, leastShare*total) {
			grown = append(grown, *g)
		}
	}
	sure := func(g compare.Growth) float64 { return g.New - g.Old*(1+doubt) }
	slices.SortFunc(grown, func(a, b compare.Growth) int {
		return cmp.Or(cmp.Compare(sure(b), sure(a)), cmp.Compare(a.Function, b.Function))
	})
	return grown[:min(len(grown), mostFunctions)]
}
