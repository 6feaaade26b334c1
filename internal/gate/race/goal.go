package race

import (
	"slices"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
)

// A Goal says what a race spends its time on.
type Goal int

// The goals.
const (
	// FindLoss is the gate's. It goes on until each row is settled.
	FindLoss Goal = iota
	// FindEither stops at the first gain or loss that is beyond doubt.
	FindEither
	// ConfirmGain stops at the first loss. After a gain it goes on looking for one.
	ConfirmGain
)

// An urgency is how much a row wants more rounds.
type urgency int

const (
	settled    urgency = iota // by the stopping rule
	unsure                    // it is not, but by the report's interval it is no regression
	open                      // it may be one, though its estimate is within the threshold
	looksWorse                // its estimate is beyond the threshold
	likely                    // and is significant before correction
)

// ofRegression is the urgency of a row in a search for regressions.
func ofRegression(r *compare.Row, stage int) urgency {
	const controlled = 2 // the first stage with more than one sample of the control
	switch {
	case !r.Decides():
	case r.Suspect, r.Verdict == compare.Regressed && !r.Exact && (!r.Settled || stage < controlled):
		return likely
	case r.Open() && r.LooksWorse():
		return looksWorse
	case r.Open():
		return open
	case !r.Settled:
		return unsure
	}
	return settled
}

// precise is the stage after which a gain or a loss is known well enough to quote, and to rank.
const precise = 3

// urgencies returns how much a row wants more rounds, given all that is known so far.
func (g Goal) urgencies(benchmarks []*Benchmark, rows map[benchin.Benchmark][]*compare.Row) func(r *compare.Row, stage int) urgency {
	if g == FindLoss {
		return ofRegression
	}
	found := func(verdict compare.Verdict) bool {
		return slices.ContainsFunc(benchmarks, func(b *Benchmark) bool {
			return b.stage >= precise && slices.ContainsFunc(rows[b.Benchmark], func(r *compare.Row) bool { return r.Decides() && r.Settled && r.Verdict == verdict })
		})
	}
	gained, lost := found(compare.Improved), found(compare.Regressed)
	return func(r *compare.Row, stage int) urgency {
		switch {
		case lost || !r.Decides():
			return settled
		case (r.Verdict == compare.Improved || r.Verdict == compare.Regressed) && stage < precise:
			return likely
		case gained && g == FindEither && !r.Suspect:
			return settled
		case !gained && (r.Verdict == compare.Improved || r.MayGain() && r.Gain().Mean > r.Threshold):
			return likely
		case !gained && r.MayGain():
			return max(open, ofRegression(r, stage))
		}
		return ofRegression(r, stage)
	}
}
