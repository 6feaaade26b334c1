// Package ab compares the benchmarks of a working tree with those of its merge base. It calls
// the stages in order, and does nothing that is one of theirs.
package ab

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/explain"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
)

// Options say what to compare.
type Options struct {
	Dir       string // the user's current folder
	Base      string
	Packages  []string
	Bench     string
	TestFlags []string
	Time      time.Duration // for running benchmarks; building and explaining come on top
	Stages    []race.Stage  // the default if nil
	Explain   bool
	Compare   compare.Options
	GateFlags []string // that made Compare, for a command that repeats the run
	Step      func(notice.Notice)
	Progress  func(what string, elapsed time.Duration)
}

// An Outcome is a comparison and the samples behind it.
type Outcome struct {
	*compare.Result
	Old, New, Control []*benchin.Sample
}

// Run builds and measures. If ctx is cancelled while it measures, it judges what it has.
func Run(ctx context.Context, o Options) (*Outcome, error) {
	if o.Stages == nil {
		o.Stages = race.Stages
	}
	builder, err := gobuild.Open(ctx, o.Dir, o.Bench, o.TestFlags)
	if err != nil {
		return nil, err
	}
	defer builder.Close()

	trees, err := o.checkOut(ctx, builder)
	if err != nil {
		return nil, err
	}
	binaries, built, err := o.build(ctx, builder, trees)
	if err != nil {
		return nil, err
	}
	benchmarks, listed, err := o.race(ctx, binaries)
	if err != nil {
		for _, n := range slices.Concat(built, listed) { // they may say why there is nothing to race
			o.Step(n)
		}
		return nil, err
	}
	res := race.Judge(benchmarks, o.Compare)
	if res.Outcome == compare.Inconclusive {
		res.Settle = o.settleCommand(binaries, benchmarks, res)
	}
	res.Warnings = slices.Concat(trees[gobuild.Old].Notices, built, res.Warnings, listed)
	if ctx.Err() != nil {
		res.Interrupt()
	} else if o.Explain {
		res.Warnings = append(res.Warnings, o.explain(ctx, explain.Explainer{Binaries: binaries, Trees: trees}, explain.Plan(benchmarks, res, o.Time))...)
	}
	return withSamples(res, benchmarks), nil
}

func (o Options) checkOut(ctx context.Context, builder *gobuild.Builder) (trees [gobuild.Sides]*checkout.Tree, err error) {
	base, err := checkout.MergeBase(ctx, builder.Dir, o.Base)
	if err != nil {
		return trees, err
	}
	o.Step(notice.Notice{Kind: notice.BuildingBoth, Name: base.Commit})
	trees[gobuild.New] = base.Working()
	trees[gobuild.Old], err = base.Export(ctx, builder.Scratch())
	return trees, err
}

func (o Options) patterns() []string {
	if len(o.Packages) == 0 {
		return []string{"./..."}
	}
	return o.Packages
}

func (o Options) build(ctx context.Context, builder *gobuild.Builder, trees [gobuild.Sides]*checkout.Tree) (race.Binaries, []notice.Notice, error) {
	after, found, err := builder.Find(ctx, trees[gobuild.New], o.patterns())
	if err != nil {
		return race.Binaries{}, nil, err
	}
	before, _, baseErr := builder.Find(ctx, trees[gobuild.Old], o.patterns())
	if errors.Is(baseErr, gobuild.ErrWrongTree) {
		return race.Binaries{}, nil, baseErr
	}
	pairs := gobuild.Match(before, after)
	for _, p := range pairs {
		if baseErr != nil && p.Sides[gobuild.Old] == nil { // the change may be what mends it
			p.Sides[gobuild.Old] = &gobuild.Package{Err: baseErr}
		}
	}
	linked, err := builder.Link(ctx, pairs, o.Stages[0].Layouts)
	return race.Binaries{Builder: builder, Pairs: pairs}, append(found, linked...), err
}

// race is where the time starts.
func (o Options) race(ctx context.Context, binaries race.Binaries) ([]*race.Benchmark, []notice.Notice, error) {
	start := time.Now()
	listing, err := binaries.List(ctx, o.Time, o.Time, o.Progress)
	if err == nil {
		err = o.refusal(binaries, listing)
	}
	if err != nil {
		return nil, listing.Notices, err
	}
	benchmarks, err := race.Run(ctx, binaries, listing.Benchmarks, race.Options{
		Time: o.Time, Spent: time.Since(start), Stages: o.Stages, Compare: o.Compare,
		Benchtime: binaries.Benchtime, LeastRounds: binaries.Count, Seed: binaries.Seed, Progress: o.Progress,
	})
	return benchmarks, listing.Notices, err
}

func (o Options) explain(ctx context.Context, e explain.Explainer, jobs []explain.Job) (warnings []notice.Notice) {
	if len(jobs) > 0 {
		o.Step(notice.Notice{Kind: notice.Profiling, Count: len(jobs), Time: race.RoundUp(jobs[0].Length * time.Duration(gobuild.Sides*len(jobs)))})
	}
	for _, j := range jobs {
		var err error
		switch j.Row.Growth, err = e.Growth(ctx, j); {
		case ctx.Err() != nil:
			return warnings
		case err != nil:
			warnings = append(warnings, notice.Notice{Kind: notice.NotProfiled, Name: j.Row.Name, Place: j.Row.Package, Detail: err.Error()})
		case len(j.Row.Growth) == 0:
			warnings = append(warnings, notice.Notice{Kind: notice.NothingGrew, Name: j.Row.Name})
		}
	}
	return warnings
}

func withSamples(res *compare.Result, benchmarks []*race.Benchmark) *Outcome {
	out := &Outcome{Result: res}
	add := func(to *[]*benchin.Sample, s *benchin.Sample) {
		if s != nil {
			*to = append(*to, s)
		}
	}
	for _, b := range benchmarks {
		for _, r := range b.Rounds {
			add(&out.Old, r.Old)
			add(&out.New, r.New)
			add(&out.Control, r.Control)
		}
	}
	return out
}
