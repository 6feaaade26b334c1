package ab

import (
	"slices"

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

// precise is the stage after which a gain or a loss is known well enough to quote, and to rank.
const precise = 3

// urgency returns how much a row wants more rounds, given all that is known so far.
func (g Goal) urgency(benchmarks []*benchmark, rows map[*benchmark][]*compare.Row) func(r *compare.Row, stage int) int {
	if g == FindLoss {
		return ofRegression
	}
	found := func(verdict string) bool {
		return slices.ContainsFunc(benchmarks, func(b *benchmark) bool {
			return b.stage >= precise && slices.ContainsFunc(rows[b], func(r *compare.Row) bool { return r.Decides() && r.Verdict == verdict })
		})
	}
	gained, lost := found(compare.Improved), found(compare.Regressed)
	return func(r *compare.Row, stage int) int {
		estimate, _, _ := r.Worsening()
		switch {
		case lost || !r.Decides():
			return settled
		case (r.Verdict == compare.Improved || r.Verdict == compare.Regressed) && stage < precise:
			return likely
		case gained && g == FindEither && !r.Suspect():
			return settled
		case !gained && r.MayGain() && -estimate > r.Threshold:
			return likely
		case !gained && r.MayGain():
			return max(unknown, ofRegression(r, stage))
		}
		return ofRegression(r, stage)
	}
}
