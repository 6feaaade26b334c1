package ab

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/count"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
)

// A measurement is what running the benchmarks has shown.
type measurement struct {
	benchmarks       []*race.Benchmark
	counts           map[*race.Benchmark]count.Result
	remarks, notices []notice.Notice
}

func (o Options) measure(ctx context.Context, b build, counting bool) (m measurement, err error) {
	// This comes on top of the time, as building does.
	var touched []*gobuild.Pair
	for _, part := range b.parts {
		if b.codes[part.Pair].Same {
			listing, err := o.listWatched(ctx, b, part)
			if m.add(listing); err != nil {
				return m, err
			} else if !slices.ContainsFunc(listing.Benchmarks, func(b *race.Benchmark) bool { return b.RunsChange }) {
				continue
			}
		}
		touched = append(touched, part.Pair)
	}
	if err := b.AddLayouts(ctx, touched, o.Stages[0].Layouts); err != nil {
		return m, err
	}

	start := time.Now()
	listing, err := o.listChanged(ctx, b)
	if m.add(listing); err != nil {
		return m, err
	}
	if err := o.refusal(b.Binaries, m.benchmarks); err != nil {
		return m, err
	}
	m.remarks = o.startUp(ctx, b.Binaries, touched)
	options := race.Options{
		Time: o.Time, Spent: time.Since(start), Stages: o.Stages, Compare: o.Compare,
		Benchtime: b.Benchtime, LeastRounds: b.Count, Seed: b.Seed, Progress: o.Progress,
	}
	if m.benchmarks, err = race.Screen(ctx, b.Binaries, m.benchmarks, options); err != nil {
		return m, err
	}
	if options.Spent = time.Since(start); counting {
		m.counts = o.count(ctx, b.Binaries, m.benchmarks)
	}
	return m, race.Settle(ctx, b.Binaries, m.benchmarks, options)
}

func (m *measurement) add(l race.Listing) {
	m.benchmarks, m.notices = append(m.benchmarks, l.Benchmarks...), append(m.notices, l.Notices...)
}

// listWatched lists a package whose code is the same on both sides. Its benchmarks are untouched, unless one looks at a file that is not.
func (o Options) listWatched(ctx context.Context, b build, part race.Part) (race.Listing, error) {
	watch := b.diff.Watch()
	listing, err := b.List(ctx, []race.Part{part}, race.ListOptions{
		Limit: math.MaxInt64, Total: o.Time, Progress: o.Progress,
		Flag: func(p *gobuild.Package) string { return watch.Log(p, b.Scratch()) },
	})
	touched := watch.Touched()
	for _, benchmark := range listing.Benchmarks {
		cutShort := benchmark.Seen[gobuild.Old].Fate == race.Hung || benchmark.Seen[gobuild.New].Fate == race.Hung
		benchmark.RunsChange, benchmark.Untouched = touched, !touched && (!cutShort || b.diff.OnlyText())
	}
	return listing, err
}

// listChanged lists the other packages, in at most half of the time. The functions that seem to run changed code come first.
func (o Options) listChanged(ctx context.Context, b build) (race.Listing, error) {
	var first, rest []race.Part
	add := func(to *[]race.Part, part race.Part, reached bool) {
		code := b.codes[part.Pair]
		part.Functions = slices.DeleteFunc(slices.Clone(part.Functions), func(name string) bool { return code.Reached[name] != reached })
		if len(part.Functions) > 0 && !code.Same {
			*to = append(*to, part)
		}
	}
	for _, part := range b.parts {
		add(&first, part, true)
		add(&rest, part, false)
	}
	listing, err := b.List(ctx, append(first, rest...), race.ListOptions{Limit: o.Time / 2, Total: o.Time, Progress: o.Progress})
	for _, benchmark := range listing.Benchmarks {
		benchmark.RunsChange = b.codes[b.Pair(benchmark.Package)].Reached[benchmark.Function()]
	}
	return listing, err
}

func (o Options) startUp(ctx context.Context, binaries race.Binaries, pairs []*gobuild.Pair) (remarks []notice.Notice) {
	const share = 5 // one part in so many of the time, at most
	ctx, cancel := context.WithTimeout(ctx, o.Time/share)
	defer cancel()
	for _, p := range pairs {
		if p.Builds() {
			remarks = append(remarks, binaries.StartUp(ctx, p)...)
		}
	}
	return remarks
}

// count gives the benchmarks their counts, while nothing is timed.
func (o Options) count(ctx context.Context, binaries race.Binaries, benchmarks []*race.Benchmark) map[*race.Benchmark]count.Result {
	plan := count.NewPlan(benchmarks, o.Compare)
	if len(plan) == 0 || ctx.Err() != nil {
		return nil
	}
	o.Step(notice.Notice{Kind: notice.Counting, Count: len(plan), Time: o.Time})
	results := plan.Run(ctx, binaries, o.Time, o.Progress)
	for b, res := range results {
		b.Counts, b.Method = res.Counts, append(b.Method, res.Method...)
		b.Counts.Alone = o.Measure == Instructions && res.Old != nil
	}
	return results
}
