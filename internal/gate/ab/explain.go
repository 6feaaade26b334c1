package ab

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spinwright/spinwright/internal/gate/compare"
)

const (
	// A CPU profile has 100 samples a second. In 3 s, a function's share is known to within about 3%.
	longestProfile, shortestProfile = 3 * time.Second, time.Second
	profileLayouts                  = 3
	mostFunctions                   = 5
	// Growth under this share of all the growth is taken for noise.
	leastShare = 0.1
)

// A site is where a cost is charged: the innermost function that is the repository's, and what that was calling.
// A change in the repository is to be looked for there, and not in the allocator or the library that it calls.
type site struct{ function, callee string }

// costs are an operation's, in a row's unit.
type costs map[site]float64

// explain profiles each benchmark that has regressed, and gives its rows the functions that grew most.
func (e *experiment) explain(ctx context.Context, res *compare.Result) {
	rows := e.rowsByBenchmark(res)
	regressed := func(r *compare.Row) bool { return r.Decides() && r.Verdict == compare.Regressed }
	chosen := slices.DeleteFunc(e.measurable(), func(b *benchmark) bool { return !slices.ContainsFunc(rows[b], regressed) })
	if len(chosen) == 0 || ctx.Err() != nil {
		return
	}
	length := min(max(e.Time/2/time.Duration(trees*len(chosen)), shortestProfile), longestProfile)
	e.Log(fmt.Sprintf("profiling %s, for about %v", compare.Count(len(chosen), "benchmark"), roundUp(length*time.Duration(trees*len(chosen)))))
	for _, b := range chosen {
		var profiledTime bool
		for _, r := range rows[b] {
			var both [trees]costs
			var err error
			switch {
			case !regressed(r), !r.IsMemory() && profiledTime:
				continue
			case r.IsMemory():
				both, err = e.profileMemory(ctx, b, r)
			default:
				both, err = e.profileTime(ctx, b, r, length)
				profiledTime = true
			}
			if ctx.Err() != nil {
				return
			} else if err != nil {
				e.warn(fmt.Sprintf("%s could not be profiled: %v", r.Name, err))
			} else if r.Growth = growth(both, doubtOf(r)); len(r.Growth) == 0 {
				e.warn(fmt.Sprintf("no function's cost grew in the profiles of %s; it may be waiting, and not computing", r.Name))
			}
		}
	}
}

// profileTime takes turns between the sides, and over several layouts.
func (e *experiment) profileTime(ctx context.Context, b *benchmark, r *compare.Row, length time.Duration) (both [trees]costs, err error) {
	part := length / profileLayouts
	// A sample's time less its start-up. Noise can make that difference tiny, so the loop is taken to be
	// no shorter than its timed part, or than a quarter of the sample where nothing is timed.
	sampleTime := b.cost / trees
	looping := max(sampleTime-2*b.seen[work].wall, cmp.Or(b.timed, sampleTime/4), time.Microsecond)
	iterations := int(max(1, min(mostIterations, float64(b.iterations)*float64(part)/float64(looping))))
	both = [trees]costs{{}, {}}
	for layout := range profileLayouts {
		for side := range trees {
			p, s, err := e.profile(ctx, b, r, side, layout, iterations, 20*part, "-test.cpuprofile=")
			if err != nil {
				return both, err
			}
			// The machine's speed changes by as much as a regression does. So the profile gives only
			// the shares, and the timed part is scaled to what the rounds measured.
			scale := 1e-9 / float64(iterations*profileLayouts)
			if r.Unit == "sec/op" && r.Delta != nil && s.nsPerOp > 0 {
				scale *= *r.Old * (1 + float64(side)**r.Delta) / (s.nsPerOp * 1e-9)
			}
			e.charge(both[side], p, "cpu", side, scale)
		}
	}
	return both, nil
}

func (e *experiment) profileMemory(ctx context.Context, b *benchmark, r *compare.Row) (both [trees]costs, err error) {
	const slowdown = 10 // from recording every allocation
	iterations := max(1, b.iterations/slowdown)
	for side := range trees {
		p, _, err := e.profile(ctx, b, r, side, 0, iterations, e.Time, "-test.memprofile=", "-test.memprofilerate=1")
		if err != nil {
			return both, err
		}
		both[side] = costs{}
		e.charge(both[side], p, map[string]string{"allocs/op": "alloc_objects", "B/op": "alloc_space"}[r.Unit], side, 1/float64(iterations))
	}
	return both, nil
}

// profile runs a row's benchmark with a flag that names the profile's file.
func (e *experiment) profile(ctx context.Context, b *benchmark, r *compare.Row, side, layout, iterations int, limit time.Duration, fileFlag string, flags ...string) (*profile.Profile, *sample, error) {
	path := filepath.Join(e.scratch, "profile")
	flags = append(flags, fileFlag+path, fmt.Sprintf("-test.benchtime=%dx", iterations))
	if len(b.seen[side].results) > 1 { // of the several that -cpu makes
		flags = append(flags, "-test.cpu="+cmp.Or(strings.TrimPrefix(r.Name[len(b.label()):], "-"), "1"))
	}
	s, err := e.takeSample(ctx, b, side, layout%b.pkg.layouts, limit+5*b.wall[side], flags...)
	if err != nil {
		return nil, nil, err
	}
	p, err := readProfile(path)
	return p, s, err
}

func readProfile(path string) (*profile.Profile, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return profile.ParseData(data)
}

// charge adds a profile's values of one type to c.
func (e *experiment) charge(c costs, p *profile.Profile, valueType string, side int, scale float64) {
	index := slices.IndexFunc(p.SampleType, func(t *profile.ValueType) bool { return t.Type == valueType })
	for _, s := range p.Sample {
		var stack []*profile.Function // the innermost first
		for _, location := range s.Location {
			for _, line := range location.Line {
				stack = append(stack, line.Function)
			}
		}
		own := slices.IndexFunc(stack, func(f *profile.Function) bool { return e.isOwn(f.Filename, side) })
		switch {
		case index < 0 || len(stack) == 0:
		case own > 0:
			c[site{stack[own].Name, stack[own-1].Name}] += scale * float64(s.Value[index])
		case own == 0:
			c[site{function: stack[0].Name}] += scale * float64(s.Value[index])
		case valueType == "cpu": // such as the collector's workers; other memory is the profiler's
			c[site{function: stack[len(stack)-1].Name}] += scale * float64(s.Value[index])
		}
	}
}

// isOwn reports whether a source file is the repository's. Under -trimpath its name begins with the module's.
func (e *experiment) isOwn(file string, side int) bool {
	if rel, inside := within(e.roots[side], filepath.FromSlash(file)); inside && filepath.IsAbs(filepath.FromSlash(file)) {
		return !slices.Contains(strings.Split(filepath.ToSlash(rel), "/"), "vendor") && !e.isShared(filepath.Join(e.roots[work], rel))
	}
	for path := range e.modulePaths {
		if strings.HasPrefix(file, path+"/") {
			return true
		}
	}
	return false
}

// doubtOf returns about one standard error of a row's change.
func doubtOf(r *compare.Row) float64 {
	const errorsInInterval = 4
	if r.Unit != "sec/op" || r.DeltaInterval == nil {
		return 0
	}
	return (r.DeltaInterval[1] - r.DeltaInterval[0]) / errorsInInterval
}

// growth lists the functions whose cost grew most. An error in the row's change is spread over them
// in proportion to their cost, so they are ordered by the growth that is left without that doubt.
func growth(both [trees]costs, doubt float64) (grown []compare.Growth) {
	functions := map[string]*compare.Growth{}
	for _, s := range slices.Concat(slices.Collect(maps.Keys(both[base])), slices.Collect(maps.Keys(both[work]))) {
		functions[s.function] = &compare.Growth{Function: s.function}
	}
	for s, cost := range both[base] {
		functions[s.function].Old += cost
	}
	for s, cost := range both[work] {
		functions[s.function].New += cost
	}
	var total, largest float64
	for _, g := range functions {
		total, largest = total+max(0, g.New-g.Old), max(largest, g.New-g.Old)
	}
	calleeGrowth := map[string]float64{}
	for s, cost := range both[work] {
		g, grew := functions[s.function], cost-both[base][s]
		if s.callee != "" && grew > (g.New-g.Old)/2 && grew > calleeGrowth[s.function] {
			g.Callee, calleeGrowth[s.function] = s.callee, grew
		}
	}
	for _, g := range functions {
		if grew := g.New - g.Old; grew > 0 && grew >= min(largest, leastShare*total) {
			grown = append(grown, *g)
		}
	}
	sure := func(g compare.Growth) float64 { return g.New - g.Old*(1+doubt) }
	slices.SortFunc(grown, func(a, b compare.Growth) int {
		return cmp.Or(cmp.Compare(sure(b), sure(a)), cmp.Compare(a.Function, b.Function))
	})
	return grown[:min(len(grown), mostFunctions)]
}
