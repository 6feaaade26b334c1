package verdict

import (
	"math"
	"slices"

	"github.com/aclements/go-moremath/stats"
	"golang.org/x/perf/benchmath"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/results"
)

const (
	// MinRounds is the fewest samples of a variant that support a conclusion.
	// It is also the fewest for which benchstat gives an interval.
	MinRounds = 6

	alpha = 0.05

	// minEffect is the least difference that counts. Where the linker happens to
	// put a loop can be worth this much, and no number of samples averages it out.
	minEffect = 0.03

	trim = 0.2 // of the rounds, at each end
)

// A pairing compares two variants round by round, which cancels drift. It is
// Yuen's trimmed t-test on the logarithms of their ratios, so a round that was
// disturbed neither makes a difference nor hides one.
type pairing struct {
	mean, stderr float64 // of log(a/b)
	n, df        int
}

func pair(a, b *results.Series) pairing {
	logs := make([]float64, min(len(a.Samples), len(b.Samples)))
	if len(logs) < 2 {
		return pairing{n: len(logs)}
	}
	for i := range logs {
		logs[i] = math.Log(a.Samples[i].NsPerOp) - math.Log(b.Samples[i].NsPerOp)
	}
	slices.Sort(logs)
	n := len(logs)
	cut := int(trim * float64(n))
	kept := logs[cut : n-cut]
	for i := range cut {
		logs[i], logs[n-1-i] = kept[0], kept[len(kept)-1]
	}
	h := float64(len(kept))
	return pairing{stats.Mean(kept), math.Sqrt(stats.Variance(logs) * float64(n-1) / (h * (h - 1))), n, len(kept) - 1}
}

// ratio is a's time over b's.
func (p pairing) ratio() float64 { return math.Exp(p.mean) }

func (p pairing) pValue() float64 {
	switch {
	case p.n < MinRounds || p.mean == 0:
		return 1
	case p.stderr == 0:
		return 0
	}
	return 2 * stats.TDist{V: float64(p.df)}.CDF(-math.Abs(p.mean)/p.stderr)
}

// interval returns the 95% confidence interval of the ratio.
func (p pairing) interval() (lo, hi float64) {
	width := stats.InvCDF(stats.TDist{V: float64(p.df)})(1-alpha/2) * p.stderr
	return math.Exp(p.mean - width), math.Exp(p.mean + width)
}

// A test is the bar that a difference must clear in one cell.
type test struct {
	alpha float64 // after Bonferroni's correction
	floor float64 // a logarithm
}

// newTest allows for every pair of variants in each of the question's cells.
func newTest(c *results.Cell, cells int) (t test, control pairing) {
	variants := len(c.Series)
	for _, s := range c.Series {
		if twin, ok := s.Twin(); ok && c.Find(twin) != nil {
			control, variants = pair(s, c.Find(twin)), variants-1
		}
	}
	comparisons := max(1, variants*(variants-1)/2) * cells
	return test{alpha / float64(comparisons), max(math.Log1p(minEffect), math.Abs(control.mean))}, control
}

func (t test) slower(p pairing) bool { return p.mean > t.floor && p.pValue() < t.alpha }

// ClearLosers lists the variants of a cell that more samples would not save.
func ClearLosers(q *results.Question, c *results.Cell) []string {
	const margin = 1.25
	t, _ := newTest(c, len(q.Cells))
	t.floor = max(t.floor, math.Log(margin))
	t.alpha /= 4 // for looking after every round, and so that the verdict agrees
	best := fastest(q, c)
	var losers []string
	for _, s := range c.Series {
		if best != nil && t.slower(pair(s, best)) {
			losers = append(losers, s.Variant)
		}
	}
	return losers
}

func competes(q *results.Question, s *results.Series) bool {
	_, control := s.Twin()
	return !control && !slices.Contains(q.References, s.Variant)
}

// fastest returns the competitor with the least median among those that ran to the end.
func fastest(q *results.Question, c *results.Cell) (best *results.Series) {
	for _, s := range c.Series {
		if !competes(q, s) || len(s.Samples) == 0 {
			continue
		}
		if best == nil || len(s.Samples) > len(best.Samples) ||
			len(s.Samples) == len(best.Samples) && median(s, nsPerOp) < median(best, nsPerOp) {
			best = s
		}
	}
	return best
}

func nsPerOp(s harness.Sample) float64 { return s.NsPerOp }

func summary(s *results.Series, measure func(harness.Sample) float64) benchmath.Summary {
	return benchmath.AssumeNothing.Summary(benchmath.NewSample(s.Values(measure), &benchmath.DefaultThresholds), 1-alpha)
}

func median(s *results.Series, measure func(harness.Sample) float64) float64 {
	return summary(s, measure).Center
}
