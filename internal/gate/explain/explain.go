// Package explain profiles a benchmark that has regressed, or reads its counts, and names the functions and lines that grew most.
package explain

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/count"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/gate/source"
)

const (
	// A CPU profile has 100 samples a second. In 3 s, a function's share is known to within about 3%.
	longestProfile, shortestProfile = 3 * time.Second, time.Second
	profileLayouts                  = 3
)

// An Explainer has the binaries of a race, and the trees that they were built from.
type Explainer struct {
	race.Binaries
	Trees [gobuild.Sides]*checkout.Tree
}

// A Job is one row to profile, on each side for so long.
type Job struct {
	Benchmark *race.Benchmark
	Row       *compare.Row
	Length    time.Duration
	Counts    *[gobuild.Sides]count.Profile // if they show the regression, and so nothing need be run
}

// Plan lists the regressions, with one row of time for each benchmark. They get about half of the race's time.
func Plan(benchmarks []*race.Benchmark, counts map[*race.Benchmark]count.Result, res *compare.Result, total time.Duration) (jobs []Job) {
	rows, chosen := res.ByBenchmark(), map[*race.Benchmark]bool{}
	for _, b := range benchmarks {
		var hasTime bool
		for _, r := range rows[b.Benchmark] {
			if !r.Decides() || r.Verdict != compare.Regressed || !r.IsMemory() && hasTime {
				continue
			}
			j := Job{Benchmark: b, Row: r}
			// A count explains a time if it grew by at least half as much.
			if c := r.Counted(); r.Unit == compare.Instructions || c != nil && (c.LooksWorse() || *c.Delta > *r.Delta/2) {
				j.Counts = new(counts[b].Profiles)
			} else {
				chosen[b] = true
			}
			jobs, hasTime = append(jobs, j), hasTime || !r.IsMemory()
		}
	}
	for i := range jobs {
		if jobs[i].Counts == nil {
			jobs[i].Length = min(max(total/2/time.Duration(gobuild.Sides*len(chosen)), shortestProfile), longestProfile)
		}
	}
	return jobs
}

// Growth does a job.
func (e Explainer) Growth(ctx context.Context, j Job) ([]compare.Growth, error) {
	both := [gobuild.Sides]*costs{newCosts(), newCosts()}
	fill, unit, doubt := e.profileTime, compare.Time, doubtOf(j.Row)
	if j.Counts != nil {
		fill, unit, doubt = e.readCounts, compare.Instructions, 0
	} else if j.Row.IsMemory() {
		fill, unit = e.profileMemory, j.Row.Unit
	}
	if err := fill(ctx, j, both); err != nil {
		return nil, err
	}
	return growth(both, unit, doubt), nil
}

// profileTime takes turns between the sides, and over several layouts.
func (e Explainer) profileTime(ctx context.Context, j Job, both [gobuild.Sides]*costs) error {
	r, part := j.Row, j.Length/profileLayouts
	iterations, err := e.iterationsFor(ctx, j, part)
	if err != nil {
		return err
	}
	for layout := range profileLayouts {
		for side := range both {
			s, p, err := e.profile(ctx, j, side, layout, iterations, "cpu")
			if err != nil {
				return err
			}
			// The machine's speed changes by as much as a regression does. So the profile gives only
			// the shares, and the timed part is scaled to what the rounds measured.
			scale := 1e-9 / float64(iterations*profileLayouts)
			if r.Unit == compare.Time && r.Delta != nil && s.Seconds() > 0 {
				scale *= *r.Old * (1 + float64(side)**r.Delta) / s.Seconds()
			}
			e.charge(both[side], p, "cpu", side, scale)
		}
	}
	return nil
}

// iterationsFor finds a count that fills a profile of some length. It goes by the profile, since the
// time of a whole process says little on a busy machine, and the timed part may leave out most of the loop.
func (e Explainer) iterationsFor(ctx context.Context, j Job, length time.Duration) (int, error) {
	const fastestGrowth = 10
	for n := float64(j.Benchmark.Iterations); ; {
		s, p, err := e.profile(ctx, j, gobuild.New, 0, int(n), "cpu")
		if err != nil {
			return 0, err
		}
		var ticks int64
		for _, sample := range p.Sample {
			ticks += sample.Value[0]
		}
		growth := length.Seconds() / max(s.Total(), time.Duration(ticks*p.Period).Seconds())
		if p.DurationNanos > 2*length.Nanoseconds() { // it waits, where it is not timed
			growth = min(growth, 1)
		}
		if n = max(1, min(n*min(growth, fastestGrowth), race.MostIterations)); growth < fastestGrowth/2 || n == race.MostIterations {
			return int(n), nil
		}
	}
}

func (e Explainer) profileMemory(ctx context.Context, j Job, both [gobuild.Sides]*costs) error {
	const slowdown = 10 // from recording every allocation
	iterations := max(1, j.Benchmark.Iterations/slowdown)
	for side := range both {
		_, p, err := e.profile(ctx, j, side, 0, iterations, "mem", "-test.memprofilerate=1")
		if err != nil {
			return err
		}
		e.charge(both[side], p, map[string]string{"allocs/op": "alloc_objects", "B/op": "alloc_space"}[j.Row.Unit], side, 1/float64(iterations))
	}
	return nil
}

func (e Explainer) profile(ctx context.Context, j Job, side, layout, iterations int, kind string, flags ...string) (*benchin.Sample, *profile.Profile, error) {
	b := j.Benchmark
	if len(b.Seen[side].Results) > 1 { // of the several that -cpu makes
		flags = append(flags, "-test.cpu="+cmp.Or(strings.TrimPrefix(j.Row.Name[len(b.Name):], "-"), "1"))
	}
	const patience = 20 // times as long as it should take
	request := race.Request{Benchmark: b, Side: side, Layout: layout % e.Pair(b.Package).Layouts, Benchtime: fmt.Sprintf("%dx", iterations), Flags: flags}
	s, profiles, err := e.Profile(ctx, request, patience*(j.Length+b.Cost), kind)
	if s == nil {
		return nil, nil, cmp.Or(err, benchin.ErrNoResults)
	}
	return s, profiles[0], nil
}

// charge adds a profile's values of one type to c.
func (e Explainer) charge(c *costs, p *profile.Profile, valueType string, side int, scale float64) {
	index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == valueType })
	for _, s := range p.Sample {
		var stack []profile.Line // the innermost first
		for _, location := range s.Location {
			stack = append(stack, location.Line...)
		}
		own := slices.IndexFunc(stack, func(l profile.Line) bool { return e.own(l.Function.Filename, side) != "" })
		switch {
		case index < 0 || len(stack) == 0:
		case own >= 0:
			at, callee := stack[own], ""
			if own > 0 {
				callee = stack[own-1].Function.Name
			}
			c.add(at.Function.Name, callee, e.place(c, at.Function.Filename, int(at.Line), side), scale*float64(s.Value[index]))
		case valueType == "cpu": // such as the collector's workers; other memory is the profiler's
			c.add(stack[len(stack)-1].Function.Name, "", place{}, scale*float64(s.Value[index]))
		}
	}
}

// own returns the name of a source file from the repository's root, or "" if it is not the
// repository's. Under -trimpath a binary's name for it begins with the module's.
func (e Explainer) own(file string, side int) string {
	tree, path := e.Trees[side], filepath.FromSlash(file)
	for _, pair := range e.Pairs {
		if p := pair.Sides[side]; p != nil && !filepath.IsAbs(path) && strings.HasPrefix(file, p.ModulePath+"/") {
			moduleDir := strings.TrimSuffix(paths.Real(p.Dir), filepath.FromSlash(strings.TrimPrefix(p.Path, p.ModulePath)))
			path = filepath.Join(moduleDir, strings.TrimPrefix(file, p.ModulePath))
		}
	}
	rel, inside := paths.Within(tree.Root, path)
	if rel = filepath.ToSlash(rel); !inside || !filepath.IsAbs(path) || slices.Contains(strings.Split(rel, "/"), "vendor") || tree.Shares(tree.Original(path)) {
		return ""
	}
	return rel
}

// place looks up a line of one of the repository's files.
func (e Explainer) place(c *costs, file string, line, side int) place {
	name := e.own(file, side)
	if _, read := c.sources[name]; !read {
		c.sources[name] = source.Lines(filepath.Join(e.Trees[side].Root, name))
	}
	at := place{position: fmt.Sprintf("%s:%d", name, line)}
	if lines := c.sources[name]; line >= 1 && line <= len(lines) {
		at.Line = lines[line-1]
	}
	return at
}
