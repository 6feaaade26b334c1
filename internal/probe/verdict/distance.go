package verdict

import (
	"slices"

	"github.com/spinwright/spinwright/internal/probe/results"
)

// lineReadings returns the reading of each round that has one.
func lineReadings(q *results.Question) (readings []float64) {
	for _, c := range q.Cells {
		if anchor := anchorOf(c); anchor != nil {
			for _, s := range anchor.Samples {
				if s.LineNs > 0 {
					readings = append(readings, s.LineNs)
				}
			}
		}
	}
	return readings
}

// filter returns the part of a cell whose rounds had a reading that keep accepts.
func filter(c *results.Cell, keep func(lineNs float64) bool) *results.Cell {
	part := &results.Cell{Cell: c.Cell, Searched: c.Searched}
	for _, s := range c.Series {
		kept := slices.DeleteFunc(slices.Clone(s.Samples), func(s results.Sample) bool { return !keep(s.LineNs) })
		if len(kept) > 0 {
			part.Series = append(part.Series, &results.Series{Variant: s.Variant, Samples: kept})
		}
	}
	return part
}

// anchorOf returns the series that has the most rounds, or nil. The planner puts the
// control's twin in every round, so that is the one if it is there.
func anchorOf(c *results.Cell) (anchor *results.Series) {
	for _, s := range c.Series {
		if _, control := s.Twin(); control {
			continue
		}
		if anchor == nil || len(s.Samples) > len(anchor.Samples) ||
			len(s.Samples) == len(anchor.Samples) && c.Find(s.Variant+results.ControlSuffix) != nil {
			anchor = s
		}
	}
	return anchor
}
