package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
)

// A site is where a cost is charged: the innermost function that is the repository's, and what that was calling.
// A change in the repository is to be looked for there, and not in the allocator or the library that it calls.
type site struct{ function, callee string }

const mostFunctions = 5

// Growth under this share of all the growth is taken for noise.
const leastShare = 0.1

// costs are an operation's, in a row's unit.
type costs map[site]float64

// doubtOf returns about one standard error of a row's change.
func doubtOf(r *compare.Row) float64 {
	const errorsInInterval = 4
	if r.Unit != "sec/op" || r.DeltaInterval == nil {
		return 0
	}
	return (r.DeltaInterval[1] - r.DeltaInterval[0]) / errorsInInterval
}

// growth lists the functions whose cost grew most. An error in the row's change is spread over them
// in proportion to their cost, so they are ordered by the growth that is left without that doubt.
func growth(both [gobuild.Sides]costs, doubt float64) (grown []compare.Growth) {
	functions := map[string]*compare.Growth{}
	for _, s := range slices.Concat(slices.Collect(maps.Keys(both[gobuild.Old])), slices.Collect(maps.Keys(both[gobuild.New]))) {
		functions[s.function] = &compare.Growth{Function: s.function}
	}
	for s, cost := range both[gobuild.Old] {
		functions[s.function].Old += cost
	}
	for s, cost := range both[gobuild.New] {
		functions[s.function].New += cost
	}
	var total, largest float64
	for _, g := range functions {
		total, largest = total+max(0, g.New-g.Old), max(largest, g.New-g.Old)
	}
	calleeGrowth := map[string]float64{}
	for s, cost := range both[gobuild.New] {
		g, grew := functions[s.function], cost-both[gobuild.Old][s]
		if s.callee != "" && grew > (g.New-g.Old)/2 && grew > calleeGrowth[s.function] {
			g.Callee, calleeGrowth[s.function] = s.callee, grew
		}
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
