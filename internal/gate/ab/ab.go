// Package ab compares the benchmarks of a working tree with those of its merge base. It calls
// the stages in order, and does nothing that is one of theirs.
package ab

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/count"
	"github.com/spinwright/spinwright/internal/gate/explain"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/gate/settings"
	"github.com/spinwright/spinwright/internal/gate/shard"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Measure is what decides how fast a benchmark is.
type Measure string

// The measures. The zero value is Both if instructions can be counted, and otherwise Time.
const (
	Time         Measure = "time"
	Instructions Measure = "instructions" // but time for a benchmark that cannot be counted
	Both         Measure = "both"
)

// Options say what to compare.
type Options struct {
	Dir       string // the user's current folder
	Base      string
	Packages  []string
	Bench     string
	TestFlags []string
	Time      time.Duration // for timing; building, counting and explaining come on top
	Measure   Measure
	Seed      int // a random one if zero
	Shard     shard.Shard
	Stages    []race.Stage // the default if nil
	Explain   bool
	Compare   compare.Options
	Settings  string   // the file that flags came from, or would have
	GateFlags []string // that made Compare, for a command that repeats the run
	Step      func(notice.Notice)
	Progress  func(what string, elapsed time.Duration)
}

// Run builds and measures, and returns what there is to judge. If ctx is cancelled while it measures, it returns what it has.
func Run(ctx context.Context, o Options) (*shard.Run, error) {
	if o.Stages == nil {
		o.Stages = race.Stages
	}
	builder, err := gobuild.Open(ctx, o.Dir, o.Bench, o.TestFlags)
	if err != nil {
		return nil, err
	}
	defer builder.Close()
	builder.Seed = cmp.Or(o.Seed, builder.Seed)
	uncounted, err := o.whyNotCount(builder)
	if err != nil {
		return nil, err
	}
	trees, err := o.checkOut(ctx, builder)
	if err != nil {
		return nil, err
	}
	built, err := o.build(ctx, builder, trees)
	if err != nil {
		return nil, err
	}
	m, err := o.measure(ctx, built, uncounted == nil && o.Measure != Time)
	run := &shard.Run{
		Shard: o.Shard, Subject: built.subject, Rules: o.Compare.Rules, Seed: builder.Seed, Records: race.Records(m.benchmarks),
		Remarks: m.remarks, Warnings: slices.Concat(trees[gobuild.Old].Notices, built.notices, race.Failures(m.benchmarks), m.notices),
	}
	if err != nil {
		for _, n := range slices.Concat(built.notices, m.notices) { // they may say why there is nothing to race
			o.Step(n)
		}
		return nil, err
	}
	if slices.ContainsFunc(m.benchmarks, func(b *race.Benchmark) bool { return len(b.Rounds) > 0 }) {
		run.Warnings = append(run.Warnings, uncounted...)
	}
	res := run.Judge(o.Compare)
	run.Settle, run.Interrupted = o.settleCommand(built.Binaries, m.benchmarks, res), ctx.Err() != nil
	run.Remarks = append(run.Remarks, o.loosened(trees[gobuild.Old], res)...)
	if o.Explain && !run.Interrupted {
		var warnings []notice.Notice
		run.Growth, warnings = o.explain(ctx, explain.Explainer{Binaries: built.Binaries, Trees: trees}, explain.Plan(m.benchmarks, m.counts, res, o.Time))
		run.Warnings = append(run.Warnings, warnings...)
	}
	return run, nil
}

// whyNotCount returns a warning if instructions cannot be counted, or an error if the user asked for that.
func (o Options) whyNotCount(builder *gobuild.Builder) ([]notice.Notice, error) {
	switch {
	case o.Measure == Time:
	case builder.Wrapped() && o.Measure == "":
		return []notice.Notice{{Kind: notice.NoCountUnderExec}}, nil
	case builder.Wrapped():
		return nil, errors.New("instructions cannot be counted under -exec; use --measure time")
	case !count.Available() && o.Measure == "":
		return []notice.Notice{{Kind: notice.NoValgrind}}, nil
	case !count.Available():
		return nil, errors.New(`counting instructions needs valgrind: install it, as by "sudo apt-get install valgrind", or use --measure time`)
	}
	return nil, nil
}

func (o Options) checkOut(ctx context.Context, builder *gobuild.Builder) (trees [gobuild.Sides]*checkout.Tree, err error) {
	base, err := checkout.MergeBase(ctx, builder.Dir, o.Base)
	if err != nil {
		return trees, err
	}
	o.Step(notice.Notice{Kind: notice.BuildingBoth, Name: base.Commit, Count: builder.Seed})
	trees[gobuild.New] = base.Working()
	trees[gobuild.Old], err = base.Export(ctx, builder.Scratch())
	return trees, err
}

// loosened compares the settings with the base's. A file that is not there has the defaults.
func (o Options) loosened(base *checkout.Tree, res *compare.Result) []notice.Notice {
	path := filepath.Join(paths.Real(filepath.Dir(o.Settings)), filepath.Base(o.Settings))
	now, _ := settings.Read(path)
	before, _ := settings.Read(base.Twin(path))
	if names := now.Loosens(before, res.Rows); names != nil {
		return []notice.Notice{{Kind: notice.Loosened, Place: filepath.Base(path), Names: names}}
	}
	return nil
}

func (o Options) explain(ctx context.Context, e explain.Explainer, jobs []explain.Job) (all map[benchin.Key][]compare.Growth, warnings []notice.Notice) {
	var length time.Duration
	for _, j := range jobs {
		length += gobuild.Sides * j.Length
	}
	if length > 0 {
		o.Step(notice.Notice{Kind: notice.Profiling, Count: len(jobs), Time: race.RoundUp(length)})
	}
	all = map[benchin.Key][]compare.Growth{}
	for _, j := range jobs {
		switch grown, err := e.Growth(ctx, j); {
		case ctx.Err() != nil:
			return all, warnings
		case err != nil:
			warnings = append(warnings, notice.Notice{Kind: notice.NotProfiled, Name: j.Row.Name, Place: j.Row.Package, Detail: err.Error()})
		case len(grown) == 0:
			warnings = append(warnings, notice.Notice{Kind: notice.NothingGrew, Name: j.Row.Name})
		default:
			all[j.Row.Key()] = grown
		}
	}
	return all, warnings
}
