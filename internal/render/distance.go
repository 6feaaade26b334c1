package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
)

// A distance is only ever a time that was measured. Whether two CPUs share a cache is the
// system's claim, which probe cores shows: on some machines a line takes 100 ns within one.

func levels(c *verdict.Contest) []float64 {
	return distinctLevels(each(c.Readings, func(r verdict.Reading) *verdict.Cell { return r.Cell }))
}

func distinctLevels(cells []*verdict.Cell) []float64 {
	return slices.Compact(slices.Sorted(slices.Values(each(cells, func(c *verdict.Cell) float64 { return c.Level }))))
}

// distanceName is "near" or "far" for one of two levels, and otherwise its time.
func distanceName(level float64, all []float64) string {
	switch {
	case level == 0:
		return "unknown"
	case len(all) == 2 && all[0] > 0:
		return map[bool]string{true: "near", false: "far"}[level == all[0]]
	}
	return fmt.Sprintf("%.0f ns", level)
}

// on names a cell's distance among those of a contest.
func on(cell *verdict.Cell, c *verdict.Contest) string {
	switch name := distanceName(cell.Level, levels(c)); name {
	case "near", "far":
		return "on " + name + " CPUs"
	case "unknown":
		return "where the distance is unknown"
	default:
		return "on CPUs " + name + " apart"
	}
}

// onlyAt names a gain's distance, unless it holds at the others too.
func onlyAt(g verdict.Gain, c *verdict.Contest) string {
	if slices.ContainsFunc(g.OtherDistances, func(r verdict.Reading) bool { return !r.Is(stats.Faster) }) {
		return " " + on(g.Best.Cell, c)
	}
	return ""
}

// unresolvedDistances names those that were met too briefly for an answer to cover them.
func unresolvedDistances(c *verdict.Contest) string {
	brief := c.Where(func(r verdict.Reading) bool { return r.Brief && !r.Cell.Searched })
	return list(" Unclear ", distinct(each(brief, func(r verdict.Reading) string { return on(r.Cell, c) })), ", or ", ".")
}

// distances defines the words above, or says that there was one distance.
func distances(r *verdict.Report) string {
	var most []float64
	var only float64
	for _, v := range r.Verdicts {
		measured := slices.DeleteFunc(slices.Clone(v.Cells), func(c *verdict.Cell) bool { return c.LineNs == 0 })
		if all := distinctLevels(measured); len(v.Answers) > 0 && len(all) > len(most) {
			most, only = all, measured[0].LineNs
		}
	}
	times := strings.Join(each(most, func(ns float64) string { return fmt.Sprintf("%.0f", ns) }), " or ")
	switch len(most) {
	case 0:
		return ""
	case 1:
		return fmt.Sprintf("A cache line moved between the CPUs in %.0f ns; no other distance was met.", only)
	case 2:
		return "CPUs were near or far: a cache line moved between them in " + times + " ns."
	}
	return "CPUs were " + times + " ns apart, for a cache line."
}
