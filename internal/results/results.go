// Package results holds what probe measured, and its file format.
package results

import (
	"strings"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/host"
)

// A Run is one machine's measurements.
type Run struct {
	Machine   host.Machine
	Version   string
	Command   string
	Questions []*Question
}

// A Question is the measurements that one verdict rests on.
type Question struct {
	Name       string
	References []string // variants that are shown for scale, and cannot win
	Setting    string   // what the candidate of the Tune question ran with
	Cells      []*Cell

	// Shortfall says why there are too few samples. It is not saved.
	Shortfall string
}

// Tune is the question that checks a setting inside tas.Lock, and these are its variants.
const (
	Tune          = "tune"
	TuneDefault   = "default"
	TuneCandidate = "candidate"
)

// A Cell has each variant's samples under one set of conditions.
type Cell struct {
	harness.Cell
	Series []*Series
}

// A Series is one variant's samples. The kth sample of every series in a cell
// comes from the same round; a variant that was dropped has only the first rounds.
type Series struct {
	Variant string
	Samples []harness.Sample
}

// ControlSuffix marks the second name under which one variant runs.
const ControlSuffix = "~control"

// Twin returns the variant that s repeats, if s is the control.
func (s *Series) Twin() (string, bool) { return strings.CutSuffix(s.Variant, ControlSuffix) }

// Find returns a variant's series, or nil.
func (c *Cell) Find(variant string) *Series {
	for _, s := range c.Series {
		if s.Variant == variant {
			return s
		}
	}
	return nil
}

// Values returns one measure of every sample.
func (s *Series) Values(measure func(harness.Sample) float64) []float64 {
	values := make([]float64, len(s.Samples))
	for i, sample := range s.Samples {
		values[i] = measure(sample)
	}
	return values
}

// Empty reports whether r has no sample.
func (r *Run) Empty() bool {
	for _, q := range r.Questions {
		for _, c := range q.Cells {
			if len(c.Series) > 0 && len(c.Series[0].Samples) > 0 {
				return false
			}
		}
	}
	return true
}
