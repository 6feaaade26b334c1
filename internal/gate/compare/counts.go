package compare

import (
	"slices"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/stats"
)

// Counts are the instructions of an operation, one from each process that counted them. They are
// empty if the benchmark goes by time alone.
type Counts struct {
	Old   []float64 `json:"old"`
	New   []float64 `json:"new"`
	Alone bool      `json:"alone"` // they take the place of the times
}

// withCounts adds the row of instructions to a benchmark's others.
func (b Record) withCounts(rows []*Row, o Options) []*Row {
	var times []*Row // -cpu makes several
	for _, r := range rows {
		if r.Unit == Time && r.P != nil {
			times, r.Method = append(times, r), b.Method
		}
	}
	if len(b.Counts.Old) == 0 || len(times) == 0 {
		return rows
	}
	count := b.Counts.row(times[0], o)
	at := slices.Index(rows, times[0])
	if rows = slices.Insert(rows, at+1, count); b.Counts.Alone {
		count.Method = b.Method
		return slices.DeleteFunc(rows, func(r *Row) bool { return r.Unit == Time || r.time != nil })
	}
	count.advises = true
	for _, r := range times {
		r.count = count
	}
	return rows
}

// CountThreshold returns that of the count which goes with a row of time. It is the row's own, unless a rule names the count's unit.
func (o Options) CountThreshold(time *Row) float64 {
	if fraction, byUnit := o.threshold(time.Name, Instructions); byUnit {
		return fraction
	}
	return time.Threshold
}

// row needs no statistics. Its interval reaches as far as any two of the counts differ.
func (c Counts) row(time *Row, o Options) *Row {
	r := newRow(benchin.Key{Package: time.Package, Name: time.Name, Unit: Instructions}, o)
	r.Threshold = o.CountThreshold(time)
	r.Old, r.New, r.OldSamples, r.NewSamples = new(stats.Median(c.Old)), new(stats.Median(c.New)), len(c.Old), len(c.New)
	r.change = stats.Interval{Mean: *r.New / *r.Old - 1, Lo: slices.Min(c.New)/slices.Max(c.Old) - 1, Hi: slices.Max(c.New)/slices.Min(c.Old) - 1}
	r.Delta, r.DeltaInterval, r.P = new(r.change.Mean), finite(r.change.Lo, r.change.Hi), new(0.0)
	r.better, r.Exact, r.Settled = -1, true, true
	return r
}

// decide comes after judge. It gives a row of time that is open the verdict of its count, where the time does not speak against that.
func (r *Row) decide() {
	if r.isSpeed() && r.Verdict != Unknown {
		r.DecidedBy = map[string]Measure{Time: ByTime, Instructions: ByInstructions}[r.Unit]
	}
	count := r.count
	if count == nil {
		return
	}
	counted, gain := verdicts[count.Gain().Word(count.Threshold)], r.Gain()
	noLoss := r.Note != nil && r.Note.Kind == notice.NoLoss
	var stands bool
	switch counted {
	case Regressed:
		stands = !noLoss
	case Same: // a count sees no cache miss
		stands = !r.LooksWorse() && !stats.Exceeds(gain.Mean, r.Threshold)
	case Improved:
		stands = gain.Mean > 0 && stats.Exceeds(gain.Hi, r.Threshold)
	}
	if r.Verdict == Unknown && stands {
		r.Verdict, r.DecidedBy, r.Note, r.Suspect, r.tooFew = counted, ByInstructions, nil, false, false
	}
	// The count's own row never says "regressed" of a benchmark that did not.
	switch {
	case count.Verdict == Regressed:
	case counted == Regressed && r.Verdict != Regressed:
		count.Verdict, count.Note, count.DecidedBy = r.Verdict, r.Note, r.DecidedBy
	case counted == Unknown:
		count.Verdict = Unknown
	default:
		count.Verdict, count.Note, count.DecidedBy = counted, nil, ByInstructions
	}
}
