// Peers races Spinwright against other Go and C libraries, and against its speed
// targets, in shuffled rounds on one workload. It prints the tables behind
// docs/performance.md.
//
//	go run . [-time 30s] [QUESTION...]
//
// The C peers need a C compiler, Concurrency Kit and PostgreSQL's server headers:
// on Debian, libck-dev and postgresql-server-dev-all.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/runner"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/probe/workload"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A race is a question whose first variant is ours.
type race struct {
	*runner.Question
	// report replaces the table of ratios.
	report func(*render.Doc, *verdict.Verdict)
}

func races() []race {
	return slices.Concat(atomicRaces(), goLockRaces(), readMostlyRaces(), queueRaces(), deadlockRaces(), cRaces(), emittedRaces(), walRaces(), shmRaces())
}

func question(name, about, mode string, workers []int, thinks []time.Duration, variants ...runner.Variant) race {
	return race{Question: &runner.Question{
		Name: name, About: about, Variants: variants, Modes: runner.Axis[string]{{mode}},
		Workers: func(int) runner.Axis[int] { return runner.Axis[int]{workers} }, Thinks: runner.Axis[time.Duration]{thinks},
	}}
}

func (r race) with(extras ...string) race {
	r.Extras = runner.Axis[string]{extras}
	return r
}

func (r race) named(name string) race {
	r.Name = name
	return r
}

func (r race) holding(hold time.Duration) race {
	r.Hold = hold
	return r
}

var (
	noWork   = []time.Duration{0}
	someWork = []time.Duration{0, 100 * time.Nanosecond}
	allSizes = []int{1, 2, 64, 4096}
)

func builtinQuestion(name string) *runner.Question {
	questions, err := workload.Select(name)
	if err != nil {
		log.Fatal(err)
	}
	return questions[0]
}

// builtins returns probe's own variants.
func builtins(question string) []runner.Variant { return builtinQuestion(question).Variants }

func builtin(question, name string) runner.Variant {
	all := builtins(question)
	v := all[slices.IndexFunc(all, func(v runner.Variant) bool { return v.Name == name })]
	v.Reference = false
	return v
}

func main() {
	workload.ServeIfWorker(func() []*runner.Question { races(); return workload.All() })
	least := flag.Duration("time", 10*time.Second, "the least time for each question")
	rounds := flag.Int("rounds", 24, "the rounds to plan for")
	flag.Parse()
	if err := run(*least, *rounds, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(least time.Duration, rounds int, only []string) (err error) {
	all := races()
	var names []string
	for _, r := range all {
		names = append(names, r.Name)
	}
	for _, name := range only {
		if !slices.Contains(names, name) {
			return fmt.Errorf("no question %q; want one of %s", name, strings.Join(names, ", "))
		}
	}
	if scratch, err = os.MkdirTemp("", "peers-"); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	m := host.Detect()
	fmt.Printf("%s, kernel %s\n\n", render.MachineLine(m), m.Kernel)
	for _, r := range all {
		if len(only) > 0 && !slices.Contains(only, r.Name) {
			continue
		}
		v, err := r.measure(m, least, rounds)
		if err != nil {
			return err
		}
		d := &render.Doc{Markdown: true}
		d.Heading(r.Name + ": " + r.About)
		if len(v.Ranking) == 0 {
			d.Line(render.Reason(v))
		} else if r.report != nil {
			r.report(d, v)
		} else {
			d.Table(ratios(v))
		}
		fmt.Println(d)
	}
	return nil
}

// mostRuns bounds the repeats of a workload that is short of rounds.
const mostRuns = 4

// measure runs a race, and then again those of its workloads that could not be judged.
// A round is dropped if the CPUs move during it, so long rounds often are.
func (r race) measure(m host.Machine, least time.Duration, rounds int) (*verdict.Verdict, error) {
	var runs []*results.Run
	judged := map[harness.Cell]bool{}
	for {
		run, err := r.runExcept(judged, m, least, rounds)
		if err != nil {
			return nil, err
		}
		runs = append(runs, run)
		pooled := results.Pool(runs)[0]
		v := verdict.Question(pooled, m, "")
		for _, c := range v.Cells {
			if c.Judged() {
				judged[c.Conditions()] = true
			}
		}
		if len(judged) == len(pooled.Cells) || len(runs) == mostRuns {
			return v, nil
		}
	}
}

func (r race) runExcept(skip map[harness.Cell]bool, m host.Machine, least time.Duration, rounds int) (*results.Run, error) {
	o, questions := runner.Options{Time: time.Nanosecond, KeepLosers: true, Skip: skip}, []*runner.Question{r.Question}
	plan, err := runner.NewPlan(m, o, questions)
	if err != nil {
		return nil, err
	}
	o.Time = max(least, plan.Need*time.Duration(rounds)/stats.MinValues)
	if plan, err = runner.NewPlan(m, o, questions); err != nil {
		return nil, err
	}
	return plan.Run(context.Background())
}

// ratios shows our time, and our throughput as a multiple of each peer's. Each
// distance that the CPUs were at has rows of its own.
func ratios(v *verdict.Verdict) [][]string {
	ours, peers := v.Variants[0], v.Variants[1:]
	rows := [][]string{{"workers", "line, ns", ours + ", ns/op"}}
	for _, peer := range peers {
		rows[0] = append(rows[0], "× "+peer)
	}
	cells, weights := shown(v)
	logs := make([]float64, len(peers))
	for n, c := range cells {
		row := []string{label(c), lineText(c), fmt.Sprintf("%.1f", c.NsPerOp[ours])}
		for i, peer := range peers {
			r, ok := c.Ratio(ours, peer)
			if !ok {
				row = append(row, render.CellNote(c))
				continue
			}
			logs[i] += weights[n] * math.Log(r.Ratio)
			row = append(row, fmt.Sprintf("%.2f", r.Ratio))
		}
		rows = append(rows, row)
	}
	if len(cells) > 1 {
		row := []string{"geometric mean", "", ""}
		for _, l := range logs {
			row = append(row, fmt.Sprintf("%.2f", math.Exp(l)))
		}
		rows = append(rows, row)
	}
	return rows
}

// shown leaves out the distances that were only glimpsed. The weights add up to 1,
// and a workload has the same in all, however many distances it met.
func shown(v *verdict.Verdict) (cells []*verdict.Cell, weights []float64) {
	distances := map[harness.Cell]int{} // that have enough rounds
	for _, c := range v.Cells {
		if c.Judged() {
			distances[c.Conditions()]++
		}
	}
	for _, c := range v.Cells {
		if n := distances[c.Conditions()]; c.Judged() || n == 0 {
			cells, weights = append(cells, c), append(weights, 1/float64(max(1, n*len(distances))))
		}
	}
	return cells, weights
}

func label(c *verdict.Cell) string {
	return fmt.Sprint(c.Workers) + strings.TrimPrefix(c.Group(), c.Mode)
}

func lineText(c *verdict.Cell) string {
	if c.LineNs == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f", c.LineNs)
}

// inThreads runs a variant in thread mode, whatever the cell's.
func inThreads(name string, v runner.Variant) runner.Variant {
	return runner.Variant{Name: name, Sample: func(c harness.Setup) (harness.Sample, error) {
		c.Mode = harness.Thread
		trial, err := v.New(c)
		if err != nil {
			return harness.Sample{}, err
		}
		return harness.Measure(c, trial)
	}}
}
