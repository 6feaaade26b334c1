// Package stats has the statistics of probe, of the gate and of probe try. Numbers go in, and numbers come out.
//
//  1. [Paired] estimates a difference from values that were measured in pairs.
//  2. A [Bound] makes that an [Interval]: [Sequential] to decide whether to stop measuring, and [Final] for the report.
//  3. [Interval.Word] says what an interval shows.
//
// Samples that were not taken in pairs get their interval from a [RankTest].
package stats

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
)

const (
	// Risk is the chance of a wrong claim that is accepted.
	Risk = 0.05

	// Margin is the least difference that matters, as a fraction, unless the user names another.
	Margin = 0.05

	// MinValues is the fewest values that support a conclusion. It is also the
	// fewest for which benchstat gives an interval.
	MinValues = 6
)

// An Interval is an estimate of how much faster one thing is than another, on any scale on which 0 is
// "no faster". Its ends may be infinite.
type Interval struct {
	Mean, Lo, Hi float64
	N            int // the values that it rests on
}

// Unbounded returns the interval of an estimate that could be off by anything.
func Unbounded(mean float64, n int) Interval { return Interval{mean, math.Inf(-1), math.Inf(+1), n} }

// Known reports whether the interval rests on enough values.
func (i Interval) Known() bool { return i.N >= MinValues }

// Reach is half the interval's width.
func (i Interval) Reach() float64 { return (i.Hi - i.Lo) / 2 }

// Inverse returns the interval with the two things exchanged.
func (i Interval) Inverse() Interval { return Interval{-i.Mean, -i.Hi, -i.Lo, i.N} }

// A Word is what an interval shows.
type Word string

// The words.
const (
	Faster  Word = "faster"  // all of it is above the margin
	Slower  Word = "slower"  // all of it is below minus the margin
	Same    Word = "same"    // all of it is between the two
	Unknown Word = "unknown" // it has the margin in it
)

// Word judges the interval by a margin on its own scale.
func (i Interval) Word(margin float64) Word {
	switch {
	case Exceeds(i.Lo, margin):
		return Faster
	case Exceeds(-i.Hi, margin):
		return Slower
	case Exceeds(i.Hi, margin), Exceeds(-i.Lo, margin):
		return Unknown
	}
	return Same
}

// Exceeds reports whether a value is above a margin. One that equals it is not, however it was rounded.
func Exceeds(value, margin float64) bool { return value > margin+1e-12 }

// Holm returns the largest p-value that is significant among so many tests. The chance of any false alarm is then under [Risk].
func Holm(ps []float64) (cutoff float64) {
	cutoff = Risk / float64(max(1, len(ps)))
	for i, p := range slices.Sorted(slices.Values(ps)) {
		if p > Risk/float64(len(ps)-i) {
			break
		}
		cutoff = max(cutoff, p)
	}
	return cutoff
}

// Median returns zero for no values.
func Median(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return stats.Sample{Xs: values}.Quantile(0.5)
}
