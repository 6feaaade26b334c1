package compare

import (
	"math"

	"golang.org/x/perf/benchmath"
)

// The verdicts on a row.
const (
	Regressed = "regressed"
	Improved  = "improved"
	Same      = "same" // its interval excludes a regression beyond the threshold
	Unknown   = "unknown"
	Added     = "added"
	Removed   = "removed"
)

// Why a benchmark was not compared.
const (
	Skipped      = "skipped" // on one side
	BrokenOnBase = "broken-on-base"
	BrokenNow    = "broken" // by the change
	TooSlow      = "too-slow"
	UnstableName = "unstable-name"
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

	OldInterval   *[2]float64 `json:"old_interval"` // 95%
	NewInterval   *[2]float64 `json:"new_interval"`
	DeltaInterval *[2]float64 `json:"delta_interval"`
	OldSamples    int         `json:"old_samples"`
	NewSamples    int         `json:"new_samples"`
	Threshold     float64     `json:"threshold"`
	Ignored       bool        `json:"ignored"`

	Problem       string   `json:"problem,omitempty"`
	Layouts       int      `json:"layouts,omitempty"`
	SourceChanged bool     `json:"source_changed,omitempty"` // the benchmark's own
	Growth        []Growth `json:"growth,omitempty"`

	// SeemsSlower is for a benchmark that is TooSlow only since the change.
	SeemsSlower bool `json:"-"`

	// The change, and the ends of its interval, as fractions. They may be infinite.
	change, low, high float64
	best              [2]float64 // sample, old and new

	better  int  // +1 if higher is, -1 if lower is, 0 if that is not known
	exact   bool // needs no statistics
	tooFew  bool // no values could make it significant
	derived bool // its verdict is that of the row in sec/op
}

// A Growth is what one function costs an operation on each side, in its row's unit if that is of memory, and otherwise in seconds.
type Growth struct {
	Function string  `json:"function"`
	Old      float64 `json:"old"`
	New      float64 `json:"new"`
	Callee   string  `json:"callee,omitempty"` // outside the repository, if most of the growth is there
}

// NewRow returns a row with no samples.
func NewRow(key Key, o Options) *Row {
	r := &Row{Package: key.Package, Name: key.Name, Unit: key.Unit, Threshold: o.threshold(key.Name)}
	r.Ignored = o.Ignores(key.Name) || o.SpeedOnly && r.IsMemory()
	return r
}

// IsMemory reports whether the row is one that -benchmem adds.
func (r *Row) IsMemory() bool { return r.Unit == "B/op" || r.Unit == "allocs/op" }

// Key returns the row's key.
func (r *Row) Key() Key { return Key{r.Package, r.Name, r.Unit} }

// Gates reports whether the row can fail the comparison.
func (r *Row) Gates() bool { return r.P != nil && !r.Ignored && r.better != 0 }

// Decides is Gates, but for a row that only repeats another.
func (r *Row) Decides() bool { return r.Gates() && !r.derived }

// Worsening returns the change, and the least and the most that it may be, as fractions that are positive for the worse.
func (r *Row) Worsening() (estimate, least, most float64) {
	if r.better > 0 {
		return -r.change, -r.high, -r.low
	}
	return r.change, r.low, r.high
}

// exceeds does not count a change of exactly the threshold, whatever the rounding.
func (r *Row) exceeds(change float64) bool { return change > r.Threshold+1e-12 }

// LooksWorse reports whether the estimate is a regression beyond the threshold.
func (r *Row) LooksWorse() bool {
	estimate, _, _ := r.Worsening()
	return r.exceeds(estimate)
}

// MayGain reports whether the row is not shown to have improved, nor does its interval exclude that.
func (r *Row) MayGain() bool {
	_, least, _ := r.Worsening()
	return r.Decides() && r.Verdict != Improved && r.exceeds(-least)
}

// SpeedUp returns how many times faster the new side is, and the least and the most that it may be.
func (r *Row) SpeedUp() (estimate, least, most float64) {
	if r.better > 0 {
		return 1 + r.change, 1 + r.low, 1 + r.high
	}
	return 1 / (1 + r.change), 1 / (1 + r.high), 1 / max(0, 1+r.low)
}

// Suspect reports whether the row is unknown, and yet looks like a regression that is significant before correction.
func (r *Row) Suspect() bool {
	return r.SeemsSlower && !r.Ignored || r.Decides() && r.Verdict == Unknown && r.LooksWorse() && *r.P < alpha
}

type benchSample = benchmath.Sample

func summarise(a benchmath.Assumption, values *[]float64) (s *benchSample, center *float64, interval *[2]float64) {
	if values == nil {
		return new(benchSample), nil, nil
	}
	s = benchmath.NewSample(*values, &benchmath.DefaultThresholds)
	summary := a.Summary(s, 1-alpha)
	return s, new(summary.Center), finite(summary.Lo, summary.Hi)
}

func finite(low, high float64) *[2]float64 {
	if math.IsInf(low, 0) || math.IsInf(high, 0) {
		return nil
	}
	return &[2]float64{low, high}
}

// relative returns a difference as a fraction of the old median.
func (r *Row) relative(difference float64) float64 {
	if difference == 0 {
		return 0
	}
	return difference / math.Abs(*r.Old)
}

func (r *Row) measure(assumption benchmath.Assumption, oldValues, newValues *[]float64, estimate estimator) {
	var before, after *benchSample
	before, r.Old, r.OldInterval = summarise(assumption, oldValues)
	after, r.New, r.NewInterval = summarise(assumption, newValues)
	r.OldSamples, r.NewSamples = len(before.Values), len(after.Values)
	switch {
	case r.Old == nil:
		r.Verdict = Added
		return
	case r.New == nil:
		r.Verdict = Removed
		return
	}
	r.best = [2]float64{before.Values[0], after.Values[0]}
	if r.better > 0 {
		r.best = [2]float64{before.Values[r.OldSamples-1], after.Values[r.NewSamples-1]}
	}
	ofMedians := r.relative(*r.New - *r.Old)
	r.change, r.P = ofMedians, new(0.0)
	if assumption != benchmath.AssumeExact {
		estimate(r, before, after)
	}
	if r.exact = assumption == benchmath.AssumeExact || r.countsExactly(before.Values, after.Values); r.exact {
		r.change, r.low, r.high, r.tooFew = ofMedians, ofMedians, ofMedians, false
	}
	if !math.IsInf(r.change, 0) {
		r.Delta = new(r.change)
	}
	r.DeltaInterval = finite(r.low, r.high)
}

// countsExactly reports whether sorted samples are of allocations that need no statistics.
func (r *Row) countsExactly(before, after []float64) bool {
	steady := before[0] == before[len(before)-1] && after[0] == after[len(after)-1]
	switch r.Unit {
	case "allocs/op":
		return steady || before[len(before)-1] == 0 && after[0] > 0
	case "B/op":
		// Amortised growth varies from run to run, which one or two samples would not show.
		return steady && (*r.Old == *r.New || min(len(before), len(after)) >= 3)
	}
	return false
}

func (r *Row) judge(significant bool) {
	estimate, least, most := r.Worsening()
	switch {
	case r.better == 0:
		r.Verdict, r.Note = Same, "does not gate: add a line \"Unit "+r.Unit+" better=lower\", or higher"
		if r.exceeds(most) || r.exceeds(-least) {
			r.Verdict = Unknown
		}
	case significant && r.exceeds(estimate):
		r.Verdict = Regressed
	case significant && r.exceeds(-estimate):
		r.Verdict = Improved
	case r.tooFew && !significant:
		r.Verdict, r.Note = Unknown, "too few samples"
	case r.exceeds(most):
		r.Verdict = Unknown
	default:
		r.Verdict = Same
	}
}
