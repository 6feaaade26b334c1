// Package selfcheck tests the primitives on the hardware that it runs on.
//
// A test that finds nothing proves little unless it could have found something.
// So each has a control that lacks the protection, and passes only if its control failed.
package selfcheck

import (
	"context"
	"runtime"
	"time"

	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/tune/host"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// The results of a row.
const (
	Passed       = "passed"
	Failed       = "failed"
	NotExercised = "not exercised"
)

// A Count is how often a fault was seen.
type Count struct {
	Seen   uint64 `json:"seen"`
	Trials uint64 `json:"trials"`
}

// A Row is one test.
type Row struct {
	Test    string `json:"test"`
	Subject string `json:"subject"`
	Result  string `json:"result"`
	With    Count  `json:"with"`
	Control Count  `json:"control"`
	Note    string `json:"note,omitempty"`
}

// A Report is all the tests on one machine.
type Report struct {
	Schema  int          `json:"schema"`
	Machine host.Machine `json:"machine"`
	Rows    []Row        `json:"rows"`
}

// Count returns the number of rows with a result.
func (r *Report) Count(result string) (n int) {
	for _, row := range r.Rows {
		if row.Result == result {
			n++
		}
	}
	return n
}

// An experiment counts faults for about the given time.
type experiment func(time.Duration) Count

// A family is several subjects with one control.
type family struct {
	test     string
	ordering bool
	control  experiment
	subjects []subject
}

type subject struct {
	name string
	run  experiment
}

// Run takes about the given time. If ctx is cancelled it returns the rows so far.
func Run(ctx context.Context, m host.Machine, budget time.Duration, progress func(string, time.Duration)) *Report {
	defer spin.RefreshParallel()
	defer affinity.KeepGOMAXPROCS()()
	runtime.GOMAXPROCS(max(2, m.CPUs)) // first, since the tests are made for so many workers
	spin.RefreshParallel()
	return run(ctx, m, budget, progress, append(litmusTests(), integrityTests()...))
}

func run(ctx context.Context, m host.Machine, budget time.Duration, progress func(string, time.Duration), families []family) *Report {
	// A reordering is much rarer than a lost update.
	weight := map[bool]time.Duration{true: 6, false: 1}
	var shares time.Duration
	for _, f := range families {
		shares += weight[f.ordering] * time.Duration(1+len(f.subjects))
	}
	report, start := &Report{Schema: 1, Machine: m, Rows: []Row{}}, time.Now()
	for _, f := range families {
		each := budget / shares * weight[f.ordering]
		control := f.control(each)
		for _, s := range f.subjects {
			if ctx.Err() != nil {
				return report
			}
			progress(f.test, time.Since(start))
			row := Row{Test: f.test, Subject: s.name, Result: NotExercised, With: s.run(each), Control: control}
			switch {
			case f.ordering && m.Emulated:
				row.Note = "an emulator shows its host's ordering"
			case row.With.Seen > 0:
				row.Result = Failed
			case control.Seen > 0 && row.With.Trials > 0:
				row.Result = Passed
			}
			report.Rows = append(report.Rows, row)
		}
	}
	return report
}
