package verdict

import (
	"math"
	"slices"

	"github.com/spinwright/spinwright/internal/probe/results"
)

// apart is the factor between two distinct times for a cache line's transfer. One
// pair of CPUs varies by a third with the address; leaving a cache doubles the time or more.
const apart = 1.8

// SameDistance reports whether two transfer times belong to one level. Zero is "not measured".
func SameDistance(a, b float64) bool { return a <= apart*b && b <= apart*a }

// levels are the typical transfer times of a question's rounds, in rising order.
type levels []float64

// findLevels takes the most crowded band of readings as a level, sets aside all that
// are at its distance, and goes on with the rest.
func findLevels(q *results.Question) (found levels) {
	const (
		band = 1.3 // the spread of one level
		// Fewer readings than this are disturbances, and join the nearest level.
		support = 3
	)
	readings := lineReadings(q)
	for len(readings) > 0 {
		var crowd []float64
		for lo, hi := 0, 0; lo < len(readings); lo++ {
			for hi < len(readings) && readings[hi] <= band*readings[lo] {
				hi++
			}
			if hi-lo > len(crowd) {
				crowd = readings[lo:hi]
			}
		}
		if len(crowd) < support && len(found) > 0 {
			break
		}
		level := crowd[len(crowd)/2]
		found = append(found, level)
		readings = slices.DeleteFunc(readings, func(ns float64) bool { return SameDistance(ns, level) })
	}
	slices.Sort(found)
	return found
}

// lineReadings returns the reading of each round that has one, sorted.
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
	slices.Sort(readings)
	return readings
}

// nearest returns the level of a reading, or zero if it is zero.
func (ls levels) nearest(ns float64) (level float64) {
	for _, l := range ls {
		if ns > 0 && (level == 0 || math.Abs(math.Log(ns/l)) < math.Abs(math.Log(ns/level))) {
			level = l
		}
	}
	return level
}

// filter returns the part of a cell whose rounds had a reading that keep accepts.
func filter(c *results.Cell, keep func(lineNs float64) bool) *results.Cell {
	part := &results.Cell{Cell: c.Cell}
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
