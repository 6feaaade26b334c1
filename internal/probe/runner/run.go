package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/probe/procs"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/sys/affinity"
	"github.com/spinwright/spinwright/internal/wait/spin"
)

// Two runs at once would measure each other, and fight over GOMAXPROCS.
var running sync.Mutex

// Run measures. If ctx is cancelled it returns the whole rounds that it has,
// and no error. A variant that breaks its invariant ends the run with a
// *harness.WrongError.
func (p *Plan) Run(ctx context.Context) (*results.Run, error) {
	running.Lock()
	defer running.Unlock()
	defer procs.Shutdown()
	defer spin.RefreshParallel()
	defer affinity.KeepGOMAXPROCS()()

	run := &results.Run{Machine: p.machine}
	var first, then []*job
	for _, q := range p.parts {
		if q.after == nil {
			first = append(first, q.start()...)
		} else {
			then = append(then, q.start()...)
		}
		run.Questions = append(run.Questions, q.data)
	}
	var err error
	if !p.TooShort() {
		err = p.measure(ctx, first, then)
	}
	p.explain(ctx, first)
	return run, err
}

// start makes room for the part's results, and returns a job for each cell.
func (p *part) start() (jobs []*job) {
	p.data = &results.Question{Name: p.Name}
	for _, v := range p.variants {
		if v.Reference {
			p.data.References = append(p.data.References, v.Name)
		}
	}
	for _, c := range p.leftOut {
		p.data.LeftOut = append(p.data.LeftOut, c.Cell)
	}
	for _, c := range p.cells {
		jobs = append(jobs, p.newJob(c))
	}
	return jobs
}

func (p *part) newJob(c plannedCell) *job {
	j := &job{part: p, cell: c, data: &results.Cell{Cell: c.Cell}, sampleTime: c.cost() + p.Setup}
	p.data.Cells = append(p.data.Cells, j.data)
	return j
}

// confirmationShare is the part of the time that is kept for the questions that follow others.
const confirmationShare = 0.1

func (p *Plan) measure(ctx context.Context, first, then []*job) error {
	s := &scheduler{Plan: p, start: time.Now(), lines: map[[2]int]float64{}}
	for _, q := range p.parts {
		if q.Delays != nil && !p.machine.Emulated {
			q.data.DelayNs = q.Delays()
		}
	}
	var kept time.Duration
	if len(then) > 0 {
		kept = max(time.Duration(confirmationShare*float64(p.options.Time)), surveys(then)*3/2)
		kept = min(kept, p.options.Time-surveys(first))
	}
	if err := s.run(ctx, first, p.options.Time-kept); err != nil {
		return err
	}
	for _, q := range p.parts {
		if q.after != nil && ctx.Err() == nil {
			q.data.Setting = q.Prepare(verdict.Question(q.after.data, p.machine, "").Ranking)
		}
	}
	return s.run(ctx, slices.DeleteFunc(then, func(j *job) bool { return j.part.data.Setting == "" }), p.options.Time)
}

func surveys(jobs []*job) (total time.Duration) {
	for _, j := range jobs {
		total += j.survey(j.cell)
	}
	return total
}

// explain records the time that a conclusion would have needed.
func (p *Plan) explain(ctx context.Context, jobs []*job) {
	why := results.Shortfall{Time: p.options.Time, Need: p.Need, Refused: p.TooShort(), Interrupted: ctx.Err() != nil}
	if !why.Refused {
		var round time.Duration
		for _, j := range jobs {
			round += time.Duration(len(j.variants)) * j.sampleTime
		}
		why.Need = max(round*stats.MinValues*3/2, 2*p.options.Time).Round(time.Second) + time.Second
	}
	for _, q := range p.parts {
		q.data.Shortfall = why
	}
}
