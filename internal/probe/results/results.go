// Package results holds what probe measured, and its file format.
package results

import (
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Run is one machine's measurements.
type Run struct {
	Machine   host.Machine
	Harness   string // "c" for the program that emit-c prints; empty for probe itself
	Version   string
	Command   string
	Questions []*Question
}

// A Question is the measurements that one verdict rests on.
type Question struct {
	Name       string
	References []string           // variants that are shown for scale, and cannot win
	Setting    string             // what the candidate of a confirmation ran with
	DelayNs    map[string]float64 // one poll of a quiet line with each delay
	Cells      []*Cell
	LeftOut    []harness.Cell // default cells that did not fit the time

	// Shortfall says why there are too few samples. It is not saved.
	Shortfall Shortfall
}

// A Shortfall is why a run may have too few samples. Its zero value says nothing.
type Shortfall struct {
	Time, Need  time.Duration // that the run had, and that would do
	Refused     bool          // to start, since its time could not be enough
	Interrupted bool
}

// A Cell has each variant's samples under one set of conditions. It may have none.
type Cell struct {
	harness.Cell
	Series []*Series
	// Searched marks a cell that was added to find where a gain ends. It has only the variants that the search follows.
	Searched bool
}

// A Series is one variant's samples, in the order of their runs and rounds.
type Series struct {
	Variant string
	Samples []Sample
}

// A Sample is one measurement, and when it was taken.
type Sample struct {
	harness.Sample
	Run   int // 0, unless runs were pooled
	Round int // of its cell. A round need not have every variant.
	// LineNs is how long a cache line took between the cell's CPUs in that round, or 0.
	LineNs float64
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

// Add appends samples to a variant's series, which it starts if need be.
func (c *Cell) Add(variant string, samples ...Sample) {
	s := c.Find(variant)
	if s == nil {
		s = &Series{Variant: variant}
		c.Series = append(c.Series, s)
	}
	s.Samples = append(s.Samples, samples...)
}

// Empty reports whether r has no sample.
func (r *Run) Empty() bool {
	return !slices.ContainsFunc(r.Questions, func(q *Question) bool {
		return slices.ContainsFunc(q.Cells, func(c *Cell) bool { return len(c.Series) > 0 })
	})
}
