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
	// FindEither stops at the first gain or loss that is beyond doubt, or when no gain is possible.
	FindEither
	// ConfirmGain stops at the first loss. After a gain it goes on looking for one.
	// Both look for a gain only in the benchmarks that are marked as running the change.
	ConfirmGain
)

// An urgency is how much a row wants more rounds. It is the weight of its share of the time.
type urgency int

const (
	settled urgency = 0   // by the stopping rule
	unsure  urgency = 1   // it is not, but by the report's interval it is no regression
	counted urgency = 3   // its count has decided it, and its time may yet say otherwise
	open    urgency = 8   // it is unknown, though its estimate is no regression
	leaning urgency = 64  // its estimate is one, or is all that keeps its count from deciding it
	likely  urgency = 128 // and is significant before correction
)

// ofRegression is the urgency of a row in a search for regressions.
func ofRegression(r *compare.Row, rounds int) urgency {
	const controlled = 16 // rounds, which have several samples of the control
	switch byCount := r.DecidedBy == compare.ByInstructions && !r.Exact; {
	case !r.Decides():
	case byCount && r.Verdict == compare.Regressed && !r.LooksWorse():
		return likely // the gate is about to fail on a count that the time does not bear out
	case byCount && r.Verdict == compare.Same && -r.Gain().Lo > 2*r.Threshold:
		return open // a slowdown with no more instructions could hide in it
	case byCount:
		return counted
	case r.Suspect, r.Verdict == compare.Regressed && !r.Exact && (!r.Settled || rounds < controlled):
		return likely
	case r.Open() && r.LooksWorse(), r.Verdict == compare.Unknown && r.Counted() != nil:
		return leaning
	case r.Verdict == compare.Unknown:
		return open
	case !r.Settled:
		return unsure
	}
	return settled
}

// precise is the number of rounds after which a gain or a loss is known well enough to quote, and to rank.
const precise = 48

// urgencies returns how much a row wants more rounds, given all that is known so far.
func (g Goal) urgencies(benchmarks []*Benchmark, rows map[benchin.Benchmark][]*compare.Row) func(r *compare.Row, rounds int) urgency {
	if g == FindLoss {
		return ofRegression
	}
	found := func(verdict compare.Verdict) bool {
		return slices.ContainsFunc(benchmarks, func(b *Benchmark) bool {
			return len(b.Rounds) >= precise && slices.ContainsFunc(rows[b.Benchmark], func(r *compare.Row) bool { return r.Decides() && r.Settled && r.Verdict == verdict })
		})
	}
	gained, lost := found(compare.Improved), found(compare.Regressed)
	hopeful := slices.ContainsFunc(benchmarks, func(b *Benchmark) bool {
		return len(b.Rounds) < precise || slices.ContainsFunc(rows[b.Benchmark], func(r *compare.Row) bool { return r.Verdict == compare.Improved || r.MayGain() })
	})
	return func(r *compare.Row, rounds int) urgency {
		switch {
		case g == FindEither && !hopeful, lost || !r.Decides():
			return settled
		case (r.Verdict == compare.Improved || r.Verdict == compare.Regressed) && rounds < precise:
			return likely
		case gained && g == FindEither && !r.Suspect:
			return settled
		case !r.RunsChange:
		case !gained && (r.Verdict == compare.Improved || r.MayGain() && r.Gain().Mean > r.Threshold):
			return likely
		case !gained && r.MayGain():
			return max(open, ofRegression(r, rounds))
		}
		return ofRegression(r, rounds)
	}
}
