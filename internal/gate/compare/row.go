package compare

import (
	"math"
	"slices"
	"strings"

	"github.com/aclements/go-moremath/mathx"
	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchmath"
)

// The verdicts on a row.
const (
	Regressed = "regressed"
	Improved  = "improved"
	Same      = "same"
	Unknown   = "unknown"
	Added     = "added"
	Removed   = "removed"
)

// A Row is one benchmark in one unit. A number that does not exist is nil.
type Row struct {
	Package string   `json:"package"`
	Name    string   `json:"name"`
	Unit    string   `json:"unit"`
	Old     *float64 `json:"old"` // medians
	New     *float64 `json:"new"`
	Delta   *float64 `json:"delta"` // new over old, less 1
	P       *float64 `json:"p"`     // before any correction
	Verdict string   `json:"verdict"`
	Note    string   `json:"note,omitempty"`

	OldInterval *[2]float64 `json:"old_interval"` // 95%
	NewInterval *[2]float64 `json:"new_interval"`
	OldSamples  int         `json:"old_samples"`
	NewSamples  int         `json:"new_samples"`
	Threshold   float64     `json:"threshold"`
	Ignored     bool        `json:"ignored"`

	better int  // +1 if higher is, -1 if lower is, 0 if that is not known
	exact  bool // needs no statistics
}

// Key returns the row's key.
func (r *Row) Key() Key { return Key{r.Package, r.Name, r.Unit} }

// Gates reports whether the row can fail the comparison.
func (r *Row) Gates() bool { return r.Old != nil && r.New != nil && !r.Ignored && r.better != 0 }

// direction prefers metadata, which benchstat itself ignores, to the unit's form.
func direction(units benchfmt.UnitMetadataMap, unit string) int {
	if better := units.GetBetter(unit); better != 0 {
		return better
	}
	last := unit[strings.LastIndexAny(unit, "-_")+1:]
	switch {
	case strings.HasSuffix(unit, "/s"), strings.HasSuffix(unit, "/sec"):
		return +1
	case strings.HasSuffix(unit, "/op"), strings.HasPrefix(last, "sec/"), slices.Contains([]string{"sec", "ms", "us", "µs", "B", "bytes"}, last):
		return -1
	}
	return 0
}

func summarise(a benchmath.Assumption, values *[]float64) (s *benchmath.Sample, center *float64, interval *[2]float64) {
	if values == nil {
		return new(benchmath.Sample), nil, nil
	}
	s = benchmath.NewSample(*values, &benchmath.DefaultThresholds)
	summary := a.Summary(s, 1-alpha)
	if !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		interval = &[2]float64{summary.Lo, summary.Hi}
	}
	return s, new(summary.Center), interval
}

func (r *Row) measure(units benchfmt.UnitMetadataMap, oldValues, newValues *[]float64, cache pValues) {
	assumption := units.GetAssumption(r.Unit)
	var before, after *benchmath.Sample
	before, r.Old, r.OldInterval = summarise(assumption, oldValues)
	after, r.New, r.NewInterval = summarise(assumption, newValues)
	r.OldSamples, r.NewSamples, r.better = len(before.Values), len(after.Values), direction(units, r.Unit)
	switch {
	case r.Old == nil:
		r.Verdict = Added
		return
	case r.New == nil:
		r.Verdict = Removed
		return
	case *r.Old == *r.New:
		r.Delta = new(0.0)
	default:
		if delta := (*r.New - *r.Old) / math.Abs(*r.Old); !math.IsInf(delta, 0) {
			r.Delta = &delta
		}
	}
	if r.exact = assumption == benchmath.AssumeExact; r.exact {
		r.P = new(0.0)
		return
	}
	r.P = new(cache.get(before, after))
	steady := func(s *benchmath.Sample) bool { return s.Values[0] == s.Values[len(s.Values)-1] }
	switch r.Unit {
	case "allocs/op":
		r.exact = steady(before) && steady(after) || before.Values[r.OldSamples-1] == 0 && after.Values[0] > 0
	case "B/op":
		// Amortised growth varies from run to run, which one or two samples would not show.
		r.exact = steady(before) && steady(after) && (*r.Old == *r.New || min(r.OldSamples, r.NewSamples) >= 3)
	}
}

// Worsening returns the change from old to value as a fraction, positive for the worse.
func (r *Row) Worsening(value float64) float64 {
	if value == *r.Old {
		return 0
	}
	return -float64(r.better) * (value - *r.Old) / math.Abs(*r.Old)
}

// leastP is the smallest p-value that the rank test can give.
func leastP(n1, n2 int) float64 { return 2 * math.Exp(-mathx.Lchoose(n1+n2, n1)) }

// SamplesNeeded returns the -count with which one row among so many can be significant.
func SamplesNeeded(rows int) int {
	n := 2
	for leastP(n, n) > alpha/float64(max(1, rows)) {
		n++
	}
	return n
}

func (r *Row) judge(significant bool, rows int) {
	// A change of exactly the threshold is not beyond it, whatever the rounding.
	beyond := r.Threshold + 1e-12
	switch worse := r.Worsening(*r.New); {
	case r.better == 0 && significant && (r.Delta == nil || math.Abs(*r.Delta) > beyond):
		r.Verdict, r.Note = Unknown, "changed; add a line \"Unit "+r.Unit+" better=lower\" (or higher) to gate on it"
	case significant && worse > beyond:
		r.Verdict = Regressed
	case significant && -worse > beyond:
		r.Verdict = Improved
	case !significant && leastP(r.OldSamples, r.NewSamples) > alpha/float64(max(1, rows)):
		r.Verdict, r.Note = Unknown, "too few samples"
	case !significant && worse > beyond:
		r.Verdict, r.Note = Same, "within the noise"
	default:
		r.Verdict = Same
	}
}
