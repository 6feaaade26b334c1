package cores

import (
	"math"
	"slices"
)

// apart is the factor between two distinct times for a cache line's transfer. One
// pair of CPUs varies by a third with the address; leaving a cache doubles the time or more.
const apart = 1.8

// SameDistance reports whether two transfer times belong to one level. Zero is "not measured".
func SameDistance(a, b float64) bool { return a <= apart*b && b <= apart*a }

// Levels are the typical times among some readings, in rising order.
type Levels []float64

// FindLevels takes the most crowded band of readings as a level, sets aside all that
// are at its distance, and goes on with the rest.
func FindLevels(readings []float64) (found Levels) {
	const (
		band = 1.3 // the spread of one level
		// Fewer readings than this are disturbances, and join the nearest level.
		support = 3
	)
	readings = slices.Sorted(slices.Values(readings))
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

// Nearest returns the level of a reading, or zero if it is zero.
func (ls Levels) Nearest(ns float64) (level float64) {
	for _, l := range ls {
		if ns > 0 && (level == 0 || math.Abs(math.Log(ns/l)) < math.Abs(math.Log(ns/level))) {
			level = l
		}
	}
	return level
}
