package compare

import (
	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// A Verdict is on one row.
type Verdict string

// The verdicts. The first four are the words of package stats, for a change against the row's threshold.
const (
	Regressed Verdict = "regressed"
	Improved  Verdict = "improved"
	Same      Verdict = "same"
	Unknown   Verdict = "unknown"
	Added     Verdict = "added"
	Removed   Verdict = "removed"
	Untouched Verdict = "untouched" // the change cannot affect it, so it was not measured
)

// The units of the two measures of speed.
const (
	Time         = "sec/op"
	Instructions = "instructions/op"
)

// A Measure is what decided a row of speed.
type Measure string

// The measures.
const (
	ByTime         Measure = "time"
	ByInstructions Measure = "instructions"
)

var verdicts = map[stats.Word]Verdict{stats.Slower: Regressed, stats.Faster: Improved, stats.Same: Same, stats.Unknown: Unknown}

// A Problem is why a benchmark was not compared.
type Problem string

// The problems.
const (
	Skipped      Problem = "skipped" // on one side
	BrokenOnBase Problem = "broken-on-base"
	BrokenNow    Problem = "broken" // by the change
	TooSlow      Problem = "too-slow"
	UnstableName Problem = "unstable-name"
)

// A Row is one benchmark in one unit. A number that does not exist is nil.
type Row struct {
	Package string          `json:"package"`
	Name    string          `json:"name"`
	Unit    string          `json:"unit"`
	Old     *float64        `json:"old"` // medians
	New     *float64        `json:"new"`
	Delta   *float64        `json:"delta"` // new over old, less 1
	P       *float64        `json:"p"`     // before any correction
	Verdict Verdict         `json:"verdict"`
	Note    *notice.Notice  `json:"-"` // on the verdict
	Method  []notice.Notice `json:"-"` // how it was measured, where that is not as usual

	OldInterval   *[2]float64 `json:"old_interval"` // 95%
	NewInterval   *[2]float64 `json:"new_interval"`
	DeltaInterval *[2]float64 `json:"delta_interval"`
	OldSamples    int         `json:"old_samples"`
	NewSamples    int         `json:"new_samples"`
	Threshold     float64     `json:"threshold"`
	Ignored       bool        `json:"ignored"`

	DecidedBy     Measure  `json:"decided_by,omitempty"`
	Problem       Problem  `json:"problem,omitempty"`
	Layouts       int      `json:"layouts,omitempty"`
	SourceChanged bool     `json:"source_changed,omitempty"` // the benchmark's own
	Growth        []Growth `json:"growth,omitempty"`

	// Benchmark is the name of the record that a paired row is from.
	Benchmark string `json:"-"`
	// Exact is set if it needs no statistics, and Settled if by the stopping rule it needs no more pairs.
	Exact   bool `json:"-"`
	Settled bool `json:"-"`
	// Suspect is set if it is unknown, and yet has probably regressed.
	Suspect bool `json:"-"`
	// RunsChange is set if its benchmark seems to run code that changed.
	RunsChange bool `json:"-"`

	change       stats.Interval // new over old, less 1
	least, most  [2]float64     // sample, old and new
	iterations   int            // of a paired sample
	ownThreshold bool           // a rule names its unit
	better       int            // +1 if higher is, -1 if lower is, 0 if that is not known
	tooFew       bool           // no values could make it significant
	controlMoved bool           // it would be no regression from the control
	time         *Row           // in sec/op, that this one was computed from
	count        *Row           // in instructions/op, that decides this one if time does not
	advises      bool           // it is such a count, and does not gate itself
	bytes        *Row           // in B/op, if this one is in allocs/op
}

// A Growth is what one function costs an operation on each side.
type Growth struct {
	Function string  `json:"function"`
	Position string  `json:"position,omitempty"` // the line that grew most, as file:line from the repository's root
	Unit     string  `json:"unit"`
	Old      float64 `json:"old"`
	New      float64 `json:"new"`
	Callee   string  `json:"callee,omitempty"` // outside the repository, if most of the growth is there
}

func newRow(key benchin.Key, o Options) *Row {
	r := &Row{Package: key.Package, Name: key.Name, Unit: key.Unit}
	r.Threshold, r.ownThreshold = o.threshold(key.Name, key.Unit)
	r.Ignored = o.Ignores(key.Name) || o.SpeedOnly && r.IsMemory()
	return r
}

// IsMemory reports whether the row is one that -benchmem adds.
func (r *Row) IsMemory() bool { return r.Unit == "B/op" || r.Unit == "allocs/op" }

// isSpeed reports whether the row is a time or a count.
func (r *Row) isSpeed() bool { return r.Unit == Time || r.Unit == Instructions }

// HasDirection reports whether it is known if higher or lower is better.
func (r *Row) HasDirection() bool { return r.better != 0 }

// Counted returns the row of instructions that goes with this row of time, or nil.
func (r *Row) Counted() *Row { return r.count }

// Key returns the row's key.
func (r *Row) Key() benchin.Key { return benchin.Key{Package: r.Package, Name: r.Name, Unit: r.Unit} }

// Gates reports whether the row can fail the comparison.
func (r *Row) Gates() bool { return r.P != nil && !r.Ignored && r.better != 0 && !r.advises }

// Decides is Gates, but for a row that only repeats another.
func (r *Row) Decides() bool { return r.Gates() && r.time == nil }

// Gain returns the change as fractions that are positive for the better. They may be infinite.
func (r *Row) Gain() stats.Interval { return r.asGain(r.change) }

func (r *Row) asGain(change stats.Interval) stats.Interval {
	if r.better > 0 {
		return change
	}
	return change.Inverse()
}

// SpeedUp returns how many times faster the new side is, and the least and the most that it may be.
func (r *Row) SpeedUp() (estimate, least, most float64) {
	if r.better > 0 {
		return 1 + r.change.Mean, 1 + r.change.Lo, 1 + r.change.Hi
	}
	return 1 / (1 + r.change.Mean), 1 / (1 + r.change.Hi), 1 / max(0, 1+r.change.Lo)
}

// LooksWorse reports whether the estimate is a regression beyond the threshold.
func (r *Row) LooksWorse() bool { return stats.Exceeds(-r.Gain().Mean, r.Threshold) }

// Open reports whether the row gates, and a regression is neither shown nor ruled out.
func (r *Row) Open() bool {
	return r.Gates() && r.Verdict == Unknown && (r.Note == nil || r.Note.Kind != notice.NoLoss)
}

// MayGain reports whether an improvement is neither shown nor ruled out.
func (r *Row) MayGain() bool {
	return r.Decides() && r.Verdict == Unknown && stats.Exceeds(r.Gain().Hi, r.Threshold)
}

// judge gives the verdict. A change needs a p-value up to the cutoff, and a suspicion one up to suspicious.
func (r *Row) judge(cutoff, suspicious float64) {
	gain, significant := r.Gain(), r.Exact || *r.P <= cutoff
	r.Verdict = verdicts[gain.Word(r.Threshold)]
	switch {
	case r.better == 0:
		if r.Note = (&notice.Notice{Kind: notice.NoDirection, Name: r.Unit}); r.Verdict != Same {
			r.Verdict = Unknown
		}
	case r.tooFew && !significant:
		r.doubt(notice.TooFewSamples)
	case r.Verdict == Same, r.Verdict != Unknown && significant:
	case !stats.Exceeds(-gain.Lo, r.Threshold):
		r.doubt(notice.NoLoss)
	default:
		r.Verdict, r.Suspect = Unknown, r.Decides() && r.LooksWorse() && *r.P <= suspicious
	}
	switch {
	case r.Verdict != Same && r.mayBeRounding():
		r.Verdict, r.Note, r.Suspect, r.Settled = Same, &notice.Notice{Kind: notice.Rounding}, false, true
	case r.Verdict == Unknown && !r.Suspect && r.mayBeOverhead():
		r.Verdict, r.Note, r.Settled = Same, &notice.Notice{Kind: notice.Overhead}, true
	}
}

func (r *Row) doubt(why notice.Kind) { r.Verdict, r.Note = Unknown, &notice.Notice{Kind: why} }
