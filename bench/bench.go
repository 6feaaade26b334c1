// Package bench is probe for Go programs: it races variants of an operation,
// yours or Spinwright's, and says which wins.
//
// Use it where variants differ under contention, and the answer may change with
// the number of workers. To time one function, package testing is the better choice.
package bench

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A Question is a set of variants to compare.
type Question struct {
	// Name is a word of your own, or one that "probe list" shows: then Variants
	// race beside the built-in ones, and may be empty.
	Name     string
	Variants []Variant
}

// A Variant is one contestant.
type Variant struct {
	// Name has no space, '/', ',', '=' or '~'.
	Name string
	// New makes fresh state for one sample.
	New func() Trial
}

// A Trial is one sample of a variant.
type Trial struct {
	// Loop is run by every worker at once. It should call the operation directly:
	//
	//	for i := 0; w.More(i); i++ {
	//		mu.Lock(); n++; w.Hold(); mu.Unlock()
	//		w.Think()
	//	}
	//
	// If Loop is a closure in a small function, mark that function //go:noinline.
	// The compiler inlines nothing into a closure whose function it has inlined.
	Loop func(w *Worker)
	// Check, if not nil, is given the number of operations that the loops ran.
	// An error from it fails the run, so that a wrong variant cannot win.
	Check func(ops uint64) error
}

// A Worker paces one loop.
type Worker harness.Worker

// More reports whether to run operation i, counting from 0.
func (w *Worker) More(i int) bool { return (*harness.Worker)(w).More(i) }

// Hold does the work that belongs inside the critical section.
func (w *Worker) Hold() { (*harness.Worker)(w).Hold() }

// Think does the work that belongs between operations.
func (w *Worker) Think() { (*harness.Worker)(w).Think() }

// ID numbers the workers of a sample from 0.
func (w *Worker) ID() int { return (*harness.Worker)(w).ID() }

// Options are the flags of "probe run". What is left empty gets its default.
type Options struct {
	Time        time.Duration // a minute
	Workers     []int
	Hold, Think []time.Duration
	Modes       []string // "goroutine" or "thread"
	Variants    []string // measure only these
}

// A Report is the outcome of Run.
type Report struct {
	Verdicts []Verdict
	report   *verdict.Report
}

// A Verdict answers one question.
type Verdict struct {
	Question string
	Winner   string   // "" if there is none
	Tied     []string // with the winner; or every variant, if none can be told from another
	Reason   string
	Cells    []Cell
}

// A Cell is the comparison under one set of conditions.
type Cell struct {
	Mode        string
	Workers     int
	Hold, Think time.Duration
	Param       string   // a built-in question's own parameters, each as key=value, with / between
	Best        []string // those that cannot be told from the fastest
	NsPerOp     map[string]float64
	// LineNs is how long a cache line took between the CPUs, or 0 if that was not
	// measured. The same conditions at another distance are another cell.
	LineNs float64
}

// Run measures the questions, or the core ones if there is none. Nothing else
// should be running, and GOMAXPROCS and the process's CPU affinity change meanwhile.
// Both are restored. If GOMAXPROCS had its default value, it follows the CPU quota again.
// If ctx is cancelled, or the time is too short, the report has what was measured
// and its reasons say so.
func Run(ctx context.Context, o Options, questions ...Question) (*Report, error) {
	if slices.Contains(o.Modes, harness.Process) {
		return nil, fmt.Errorf("bench: only the probe command has %s mode", harness.Process)
	}
	var qs []*runner.Question
	for _, q := range questions {
		converted, err := q.convert()
		if err != nil {
			return nil, fmt.Errorf("bench: %w", err)
		}
		qs = append(qs, converted)
	}
	if len(qs) == 0 {
		qs, _ = workload.Select() // only a name can be wrong
	}
	for _, q := range qs {
		q.Then = nil // it would change the library's settings under the calling program
	}
	plan, err := runner.NewPlan(host.Detect(), runner.Options{
		Time: o.Time, Workers: o.Workers, Holds: o.Hold, Thinks: o.Think, Modes: o.Modes, Variants: o.Variants,
	}, qs)
	if err != nil {
		return nil, fmt.Errorf("bench: %w", err)
	}
	run, err := plan.Run(ctx)
	if err != nil {
		return nil, fmt.Errorf("bench: %w", err)
	}
	return newReport(verdict.Judge("", run)), nil
}

func (q Question) convert() (*runner.Question, error) {
	out := workload.Custom(q.Name, nil)
	if builtin, err := workload.Select(q.Name); err == nil {
		if out = builtin[0]; !slices.Contains(out.AllModes(), harness.Goroutine) {
			return nil, fmt.Errorf("only the probe command can ask %s, which starts processes", q.Name)
		}
		if out.Modes[0][0] == harness.Process {
			out.Modes = runner.Axis[string]{{harness.Thread}}
		}
	} else if len(q.Variants) == 0 {
		return nil, err
	}
	for _, v := range q.Variants {
		if v.New == nil {
			return nil, fmt.Errorf("variant %q has no New", v.Name)
		}
		out.Variants = append(out.Variants, runner.Variant{Name: v.Name, New: v.trial})
	}
	return out, nil
}

func (v Variant) trial(harness.Setup) (harness.Trial, error) {
	t := v.New()
	if t.Loop == nil {
		return harness.Trial{}, fmt.Errorf("its %T has no Loop", t)
	}
	if t.Check == nil {
		t.Check = func(uint64) error { return nil }
	}
	return harness.Trial{Loop: func(w *harness.Worker) { t.Loop((*Worker)(w)) }, Check: t.Check}, nil
}

func newReport(from *verdict.Report) *Report {
	from.Recommendation = nil
	r := &Report{report: from}
	for _, v := range from.Verdicts {
		out := Verdict{Question: v.Question, Tied: v.Tied, Reason: render.Reason(v)}
		if v.Winner != nil {
			out.Winner = *v.Winner
		}
		for _, c := range v.Cells {
			key := c.Conditions()
			out.Cells = append(out.Cells, Cell{key.Mode, key.Workers, key.Hold, key.Think, key.Extra, c.Best, c.NsPerOp, c.LineNs})
		}
		r.Verdicts = append(r.Verdicts, out)
	}
	return r
}

// String returns the tables that "probe run" prints.
func (r *Report) String() string {
	var d render.Doc
	if r.report != nil {
		d.Report(r.report)
	}
	return d.String()
}

// WriteTo writes the samples in Go's benchmark format, for "probe report" and benchstat.
func (r *Report) WriteTo(w io.Writer) (int64, error) {
	if r.report == nil {
		return 0, nil
	}
	n, err := w.Write(r.report.Runs[0].Bytes())
	return int64(n), err
}
