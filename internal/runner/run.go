package runner

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/procs"
	"github.com/spinwright/spinwright/internal/raw"
	"github.com/spinwright/spinwright/internal/results"
	"github.com/spinwright/spinwright/internal/verdict"
)

// Two runs at once would measure each other, and fight over GOMAXPROCS.
var running sync.Mutex

// A job is the sampling of one cell.
type job struct {
	*part
	cell    plannedCell
	data    *results.Cell
	dropped []string
	rounds  int
	took    time.Duration // the last round
	spent   time.Duration
}

// Run measures. If ctx is cancelled it returns the whole rounds that it has,
// and no error. A variant that breaks its invariant ends the run with a
// *harness.WrongError.
func (p *Plan) Run(ctx context.Context) (*results.Run, error) {
	running.Lock()
	defer running.Unlock()
	defer procs.Shutdown()
	defer raw.RefreshParallel()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))

	run := &results.Run{Machine: p.machine}
	var first, then []*job
	var firstCost, thenCost time.Duration
	for _, q := range p.parts {
		q.data = &results.Question{Name: q.Name}
		run.Questions = append(run.Questions, q.data)
		for _, v := range q.variants {
			if v.Reference {
				q.data.References = append(q.data.References, v.Name)
			}
		}
		for _, c := range q.cells {
			j := &job{part: q, cell: c, data: &results.Cell{Cell: c.Cell}, took: q.round(c)}
			for _, v := range q.variants {
				j.data.Series = append(j.data.Series, &results.Series{Variant: v.Name})
			}
			q.data.Cells = append(q.data.Cells, j.data)
			if q.after == nil {
				first, firstCost = append(first, j), firstCost+j.took
			} else {
				then, thenCost = append(then, j), thenCost+j.took
			}
		}
	}
	var err error
	if start := time.Now(); !p.TooShort() {
		share := time.Duration(float64(p.options.Time) * float64(firstCost) / float64(firstCost+thenCost))
		if err = p.rounds(ctx, first, start, share); err == nil {
			err = p.rounds(ctx, slices.DeleteFunc(then, func(j *job) bool { return !j.prepare() }), start, p.options.Time)
		}
	}
	p.explain(ctx, first)
	for _, q := range run.Questions {
		q.Cells = slices.DeleteFunc(q.Cells, func(c *results.Cell) bool { return len(c.Series[0].Samples) == 0 })
	}
	return run, err
}

// prepare sets a follow-up question up, and reports whether it can run.
func (j *job) prepare() bool {
	if j.part.data.Setting == "" {
		if v := verdict.Question(j.after.data, false); v.Conclusive {
			j.part.data.Setting = j.Prepare(v.Ranking)
		}
	}
	return j.part.data.Setting != ""
}

// explain records the time that a conclusion would have needed.
func (p *Plan) explain(ctx context.Context, jobs []*job) {
	var round time.Duration
	for _, j := range jobs {
		round += max(j.took, j.spent/time.Duration(max(j.rounds, 1)))
	}
	why := fmt.Sprintf("%v is too short to conclude anything; it needs --time %v", p.options.Time, p.Need)
	if ctx.Err() != nil {
		why = "interrupted before there were enough samples"
	} else if !p.TooShort() {
		need := max(round*verdict.MinRounds*3/2, 2*p.options.Time).Round(time.Second) + time.Second
		why = fmt.Sprintf("too few samples counted in %v; it needs about --time %v", p.options.Time, need)
	}
	for _, q := range p.parts {
		q.data.Shortfall = why
	}
}

// rounds samples every job in turn until the limit, so that drift hits all alike.
func (p *Plan) rounds(ctx context.Context, jobs []*job, start time.Time, limit time.Duration) error {
	// Past this, even a round that has begun is given up.
	ctx, cancel := context.WithDeadline(ctx, start.Add(limit+p.options.Time/10))
	defer cancel()
	// Rounds in cheap cells come almost free, so those cells are in the list more than once.
	var dearest time.Duration
	for _, j := range jobs {
		dearest = max(dearest, j.took)
	}
	var extra []*job
	for _, j := range jobs {
		extra = append(extra, slices.Repeat([]*job{j}, int(min(2, dearest/(4*j.took))))...)
	}
	essential := slices.Clone(jobs)
	for progress := true; progress; {
		progress, jobs = false, slices.Clone(essential)
		if !slices.ContainsFunc(jobs, func(j *job) bool { return j.rounds < verdict.MinRounds }) {
			jobs = append(jobs, extra...)
		}
		rand.Shuffle(len(jobs), func(a, b int) { jobs[a], jobs[b] = jobs[b], jobs[a] })
		for _, j := range jobs {
			if ctx.Err() != nil {
				return nil
			}
			if j.rounds >= verdict.MinRounds && time.Since(start)+j.took/2 > limit {
				continue
			}
			if p.options.Progress != nil {
				p.options.Progress(j.Name, time.Since(start))
			}
			began := time.Now()
			if err := j.sampleAll(ctx, &p.options); err != nil {
				return err
			}
			j.took, progress = time.Since(began), true
			j.spent += j.took
		}
	}
	return nil
}

// sampleAll adds one sample of every variant that is still in, or none: the
// verdict pairs samples by their position.
func (j *job) sampleAll(ctx context.Context, o *Options) error {
	samples := map[int]harness.Sample{}
	for _, i := range rand.Perm(len(j.variants)) {
		v := j.variants[i]
		if slices.Contains(j.dropped, v.Name) {
			continue
		}
		const attempts = 3
		err := harness.ErrUnscheduled
		for try := 0; try < attempts && errors.Is(err, harness.ErrUnscheduled) && ctx.Err() == nil; try++ {
			samples[i], err = j.sample(v)
		}
		if _, wrong := errors.AsType[*harness.WrongError](err); errors.Is(err, harness.ErrUnscheduled) || err != nil && !wrong && ctx.Err() != nil {
			return nil //nolint:nilerr // the round is dropped; Ctrl-C may have hit a worker process too
		}
		if err != nil {
			return fmt.Errorf("%s: variant %s at %v: %w", j.Name, v.Name, j.cell.Cell, err)
		}
	}
	for i, s := range samples {
		j.data.Series[i].Samples = append(j.data.Series[i].Samples, s)
	}
	// Looking is a sort of every series, so long runs look less often.
	if j.rounds++; !o.KeepLosers && j.rounds >= verdict.MinRounds && (j.rounds < 32 || j.rounds%32 == 0) {
		control := j.data.Series[len(j.variants)-1]
		twin, _ := control.Twin()
		for _, name := range verdict.ClearLosers(j.part.data, j.data) {
			if name != control.Variant && name != twin && name != o.Baseline && !slices.Contains(j.dropped, name) {
				j.dropped = append(j.dropped, name)
			}
		}
	}
	return nil
}

func (j *job) sample(v Variant) (harness.Sample, error) {
	if j.cell.Mode == harness.Process || v.New == nil {
		return v.Sample(j.cell.Cell, j.cell.cpus)
	}
	trial, err := v.New(j.cell.Cell)
	if err != nil {
		return harness.Sample{}, err
	}
	return harness.Measure(j.cell.Cell, j.cell.cpus, trial)
}
