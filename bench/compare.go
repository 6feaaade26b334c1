package bench

import (
	"fmt"
	"io"
	"math"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
)

// CompareOptions are the flags of "probe compare".
type CompareOptions struct {
	Thresholds []string // such as "5%", the default, "REGEXP=20%" or ":allocs/op=1%"
	Ignore     []string // regular expressions
	AnyMachine bool
	Strict     bool // a row that is removed, or in which a regression is not ruled out, makes the outcome "inconclusive"
}

// A Comparison is the outcome of Compare.
type Comparison struct {
	Outcome  string // "pass", "regressed" or "inconclusive"
	Reason   string
	Warnings []string
	Rows     []Row
}

// A Row is one benchmark in one unit. A number that does not exist is NaN.
type Row struct {
	Package, Name, Unit string
	Old, New            float64 // medians
	Delta               float64 // a fraction
	P                   float64
	Verdict             string // "regressed", "improved", "same", "unknown", "added" or "removed"
	Ignored             bool
}

// Compare judges two outputs of "go test -bench", as "probe compare" does.
func Compare(before, after io.Reader, o CompareOptions) (*Comparison, error) {
	options, err := compare.Rules{Thresholds: o.Thresholds, Ignore: o.Ignore, AnyMachine: o.AnyMachine, Strict: o.Strict}.Parse()
	var oldSet, newSet *benchin.Set
	if err == nil {
		oldSet, err = benchin.ReadSet("old", before)
	}
	if err == nil {
		newSet, err = benchin.ReadSet("new", after)
	}
	if err != nil {
		return nil, fmt.Errorf("bench: %w", err)
	}
	res := compare.Compare(oldSet, newSet, options)
	c := &Comparison{Outcome: string(res.Outcome), Reason: render.Why(res), Warnings: render.Warnings(res)}
	for _, r := range res.Rows {
		c.Rows = append(c.Rows, Row{r.Package, r.Name, r.Unit, orNaN(r.Old), orNaN(r.New), orNaN(r.Delta), orNaN(r.P), string(r.Verdict), r.Ignored})
	}
	return c, nil
}

func orNaN(p *float64) float64 {
	if p == nil {
		return math.NaN()
	}
	return *p
}
