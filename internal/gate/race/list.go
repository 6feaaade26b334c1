package race

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Listing is the benchmarks that run on some side, or have trouble.
type Listing struct {
	Benchmarks []*Benchmark
	Notices    []notice.Notice
}

// A Part is some of the benchmark functions of a package.
type Part struct {
	*gobuild.Pair
	Functions []string
}

// Whole returns a part with all of a package's functions, of either side.
func Whole(p *gobuild.Pair) Part {
	var functions []string
	for _, pkg := range p.Sides {
		if pkg != nil {
			functions = slices.AppendSeq(functions, maps.Keys(pkg.Benchmarks))
		}
	}
	slices.Sort(functions)
	return Part{p, slices.Compact(functions)}
}

// others returns the package's functions that are not in the part.
func (p Part) others() []string {
	return slices.DeleteFunc(Whole(p.Pair).Functions, func(name string) bool { return slices.Contains(p.Functions, name) })
}

// ListOptions say how long a listing may take.
type ListOptions struct {
	Limit    time.Duration                 // in all
	Total    time.Duration                 // of the race, in which a benchmark must be able to have its rounds
	Flag     func(*gobuild.Package) string // gives each run one more, unless it is nil
	Progress func(benchmark string, elapsed time.Duration)
}

type lister struct {
	Binaries
	ListOptions
	start time.Time
}

// List runs each benchmark once on each side, in the order of the parts. It sets aside those that cannot be compared.
func (bin Binaries) List(ctx context.Context, parts []Part, o ListOptions) (Listing, error) {
	l := &lister{bin, o, time.Now()}
	var listing Listing
	var skipped []string
	listed := map[benchin.Benchmark]bool{} // a function that is not in the source, such as an overlay's, is in each part
	for i, p := range parts {
		// A part may have half of what is left, so that it does not keep the rest from being seen.
		found, err := l.list(ctx, p, (o.Limit-time.Since(l.start))/time.Duration(min(2, len(parts)-i)))
		if err != nil {
			return Listing{}, err
		}
		for _, b := range found {
			switch b.diagnose(p.Pair); {
			case listed[b.Benchmark]:
			case b.Trouble != nil || b.RunsOn(old) || b.RunsOn(now):
				listing.Benchmarks, listed[b.Benchmark] = append(listing.Benchmarks, b), true
			case b.Seen[now].Fate == Skipped:
				skipped = append(skipped, b.Name)
			}
		}
	}
	if len(skipped) > 0 {
		listing.Notices = []notice.Notice{{Kind: notice.NeverRan, Names: skipped}}
	}
	return listing, nil
}

// list takes at most so long, of which each side has its share.
func (l *lister) list(ctx context.Context, p Part, limit time.Duration) (found []*Benchmark, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errOutOfTime)
	defer cancel()
	var censuses [both]census
	skip := p.others()
	for side, pkg := range p.Sides {
		switch {
		case pkg == nil:
		case pkg.Err != nil:
			censuses[side] = census{"": {Fate: Failed, Why: "[build failed]\n" + pkg.Err.Error()}}
		case !slices.Contains(skip, ""):
			share := limit
			if side == old && p.Sides[now].Builds() {
				share /= both
			}
			own, cancel := context.WithTimeoutCause(ctx, share, errOutOfTime)
			censuses[side], _ = l.takeCensus(own, p.Pair, side, skip)
			cancel()
		}
		for name, s := range censuses[side] {
			if s.Fate == Hung {
				skip = append(skip, name) // no need to wait for it again
			}
		}
	}
	l.confirmFailures(ctx, p, censuses)
	for _, name := range leaves(p, censuses) {
		b := newBenchmark(p.Path, name, [both]Sighting{censuses[old].find(name), censuses[now].find(name)})
		b.isParallel = slices.ContainsFunc(p.Sides[:], func(pkg *gobuild.Package) bool { return pkg != nil && pkg.Parallel[b.Function()] })
		found = append(found, b)
	}
	if found, err = l.mergeUnstable(ctx, p, found); errors.Is(context.Cause(ctx), errOutOfTime) {
		return found, nil
	}
	return found, cmp.Or(err, context.Cause(ctx))
}

// confirmFailures runs each function in which something failed once more, on both sides. A failure that does not repeat is forgiven.
func (l *lister) confirmFailures(ctx context.Context, p Part, censuses [both]census) {
	failing := map[string]bool{}
	for side, c := range censuses {
		for name, s := range c {
			if s.Fate == Failed && p.Sides[side].Builds() {
				failing[topLevel(name)] = true
			}
		}
	}
	skip := slices.DeleteFunc(slices.Clone(p.Functions), func(name string) bool { return failing[name] || failing[""] })
	for _, c := range censuses {
		for name, s := range c {
			if s.Fate == Hung {
				skip = append(skip, name)
			}
		}
	}
	if len(failing) == 0 || slices.Contains(skip, "") {
		return
	}
	for _, side := range []int{now, old} {
		if !p.Sides[side].Builds() {
			continue
		}
		again, err := l.takeCensus(ctx, p.Pair, side, append(p.others(), skip...))
		if err != nil {
			return
		}
		first := maps.Clone(censuses[side])
		maps.DeleteFunc(censuses[side], func(_ string, s *Sighting) bool { return s.Fate == Failed })
		for name, s := range again {
			before := first.find(name)
			if before.Fate == Ran && s.Fate == Failed && (side == now || censuses[now].find(name).Fate != Failed) {
				before.Why, s = s.Why, &before // it too failed once, which matters only as an excuse for the new side
			} else if before.Fate == Failed && s.Fate == Ran {
				s.Why = before.Why
			}
			censuses[side][name] = s
		}
	}
}

func newBenchmark(pkg, fullName string, seen [both]Sighting) *Benchmark {
	b := &Benchmark{Seen: seen}
	b.Package, b.Name = pkg, strings.TrimPrefix(fullName, prefix)
	b.Results = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(seen[old].Results, seen[now].Results)), compare.ByName))
	return b
}

// leaves lists the names that have a result, or have none below them.
func leaves(p Part, censuses [both]census) []string {
	all, hasChild := map[string]bool{}, map[string]bool{}
	for side, c := range censuses {
		for name, s := range c {
			all[name] = all[name] || s.Fate == Ran
		}
		if c[""] != nil {
			for name := range p.Sides[side].Benchmarks {
				if _, known := all[name]; !known && slices.Contains(p.Functions, name) {
					all[name] = false
				}
			}
		}
	}
	for name := range all {
		for name != "" {
			name = parent(name)
			hasChild[name] = true
		}
	}
	maps.DeleteFunc(all, func(name string, hasResult bool) bool { return name == "" || hasChild[name] && !hasResult })
	return slices.SortedFunc(maps.Keys(all), compare.ByName)
}

// mergeUnstable looks again at sub-benchmarks that seem to have been renamed. If their names
// change once more, one entry for the benchmark above them takes their place.
func (l *lister) mergeUnstable(ctx context.Context, p Part, found []*Benchmark) ([]*Benchmark, error) {
	only := func(b *Benchmark, side int) bool { return b.RunsOn(side) && b.Seen[1-side].Fate == Absent }
	lost, renamed := map[string]bool{}, map[string]bool{}
	for _, b := range found {
		lost[b.Function()] = lost[b.Function()] || only(b, old)
	}
	for _, b := range found {
		if only(b, now) && lost[b.Function()] && parent(prefix+b.Name) != "" {
			renamed[b.Function()] = true
		}
	}
	if len(renamed) == 0 {
		return found, nil
	}
	skip := p.others()
	for _, b := range found {
		if !renamed[b.Function()] {
			skip = append(skip, b.Function())
		} else if !only(b, now) && b.Seen[now].Fate != Absent {
			skip = append(skip, prefix+b.Name)
		}
	}
	again, err := l.takeCensus(ctx, p.Pair, now, slices.Compact(skip))
	if err != nil {
		return found, err
	}
	for _, top := range slices.Sorted(maps.Keys(renamed)) {
		changed := func(b *Benchmark) bool { return b.Function() == top && only(b, now) && again[prefix+b.Name] == nil }
		if !slices.ContainsFunc(found, changed) {
			continue
		}
		found = slices.DeleteFunc(found, func(b *Benchmark) bool { return changed(b) || b.Function() == top && only(b, old) })
		merged := newBenchmark(p.Path, top, [both]Sighting{})
		merged.setAside(compare.UnstableName, notice.Notice{Kind: notice.NameBelowChanges})
		found = append(found, merged)
	}
	return found, nil
}

// diagnose sets a benchmark's trouble from how it fared on each side, and sees whether its own source differs.
func (b *Benchmark) diagnose(p *gobuild.Pair) {
	failed := func(side int) {
		note := notice.Notice{Detail: b.Seen[side].Why}
		if pkg := p.Sides[side]; pkg.Err != nil {
			note.Names = pkg.Withheld
		}
		b.blame(side, note)
	}
	switch before, after := b.Seen[old], b.Seen[now]; {
	case before.Fate == Hung:
		b.setAside(compare.TooSlow, notice.Notice{Kind: notice.SlowOnBase, Time: before.Wall})
	case before.Fate == Failed:
		failed(old)
	case before.Fate == Unseen, after.Fate == Unseen:
		b.setAside(compare.TooSlow, notice.Notice{Kind: notice.NoSample})
	case after.Fate == Failed:
		failed(now)
	case after.Fate == Hung:
		b.blameTimeout(after.Wall, before.Wall)
	case before.Fate == Skipped && after.Fate == Ran:
		b.setAside(compare.Skipped, notice.Notice{Kind: notice.SkippedOnBase})
	case before.Fate == Ran && after.Fate == Skipped:
		b.setAside(compare.Skipped, notice.Notice{Kind: notice.SkippedNow})
	}
	for side, s := range b.Seen {
		if s.Fate == Ran && s.Why != "" {
			b.passed(side, gobuild.Plain, 0, s.Why)
		}
	}
	if p.Sides[old] != nil && p.Sides[now] != nil {
		before, wasThere := p.Sides[old].Benchmarks[b.Function()]
		after, isThere := p.Sides[now].Benchmarks[b.Function()]
		b.SourceChanged = wasThere && isThere && before != after
	}
}
