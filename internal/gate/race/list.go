package race

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Listing is the benchmarks that run on some side, or have trouble.
type Listing struct {
	Benchmarks []*Benchmark
	Unfinished []string // packages, of which there was no time to run every benchmark
	Notices    []notice.Notice
}

type lister struct {
	Binaries
	start    time.Time
	total    time.Duration
	progress func(benchmark string, elapsed time.Duration)
}

// List runs each benchmark once on each side, for at most the limit in all. It sets aside those that cannot be compared in the total time.
func (bin Binaries) List(ctx context.Context, limit, total time.Duration, progress func(benchmark string, elapsed time.Duration)) (Listing, error) {
	l := &lister{bin, time.Now(), total, progress}
	var listing Listing
	var skipped []string
	for i, p := range bin.Pairs {
		// A package may have half of what is left, so that it does not keep the rest from being seen.
		share, cancel := context.WithTimeoutCause(ctx, (limit-time.Since(l.start))/time.Duration(min(2, len(bin.Pairs)-i)), errOutOfTime)
		found, err := l.list(share, p)
		cancel()
		if errors.Is(err, errOutOfTime) {
			listing.Unfinished = append(listing.Unfinished, p.Path)
		} else if err != nil {
			return Listing{}, err
		}
		for _, b := range found {
			if b.diagnose(p); b.Trouble != nil || b.RunsOn(old) || b.RunsOn(now) {
				listing.Benchmarks = append(listing.Benchmarks, b)
			} else if b.Seen[now].Fate == Skipped {
				skipped = append(skipped, b.Name)
			}
		}
	}
	if len(skipped) > 0 {
		listing.Notices = []notice.Notice{{Kind: notice.NeverRan, Names: skipped}}
	}
	return listing, nil
}

// list returns what it has seen, even with an error.
func (l *lister) list(ctx context.Context, p *gobuild.Pair) (found []*Benchmark, err error) {
	var censuses [both]census
	var tooSlow []string
	for side, pkg := range p.Sides {
		switch {
		case pkg == nil || err != nil:
		case pkg.Err != nil:
			censuses[side] = census{"": {Fate: Failed, Why: "[build failed]\n" + pkg.Err.Error()}}
		case !slices.Contains(tooSlow, ""):
			censuses[side], err = l.takeCensus(ctx, p, side, tooSlow)
		}
		for name, s := range censuses[side] {
			if s.Fate == Hung {
				tooSlow = append(tooSlow, name) // no need to wait for it again
			}
		}
	}
	for _, name := range leaves(p, censuses) {
		found = append(found, newBenchmark(p.Path, name, [both]Sighting{censuses[old].find(name), censuses[now].find(name)}))
	}
	if err != nil {
		return found, err
	}
	return l.mergeUnstable(ctx, p, found)
}

func newBenchmark(pkg, fullName string, seen [both]Sighting) *Benchmark {
	b := &Benchmark{Seen: seen}
	b.Package, b.Name = pkg, strings.TrimPrefix(fullName, prefix)
	b.Results = slices.Compact(slices.SortedFunc(slices.Values(slices.Concat(seen[old].Results, seen[now].Results)), compare.ByName))
	return b
}

// leaves lists the names that have a result, or have none below them.
func leaves(p *gobuild.Pair, censuses [both]census) []string {
	all, hasChild := map[string]bool{}, map[string]bool{}
	for side, c := range censuses {
		for name, s := range c {
			all[name] = all[name] || s.Fate == Ran
		}
		if c[""] != nil {
			for name := range p.Sides[side].Benchmarks {
				if _, known := all[name]; !known {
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
func (l *lister) mergeUnstable(ctx context.Context, p *gobuild.Pair, found []*Benchmark) ([]*Benchmark, error) {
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
	var skip []string
	for _, b := range found {
		if !renamed[b.Function()] {
			skip = append(skip, b.Function())
		} else if !only(b, now) && b.Seen[now].Fate != Absent {
			skip = append(skip, prefix+b.Name)
		}
	}
	again, err := l.takeCensus(ctx, p, now, slices.Compact(skip))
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
	case after.Fate == Failed:
		failed(now)
	case after.Fate == Hung:
		b.blameTimeout(after.Wall, before.Wall)
	case before.Fate == Skipped && after.Fate == Ran:
		b.setAside(compare.Skipped, notice.Notice{Kind: notice.SkippedOnBase})
	case before.Fate == Ran && after.Fate == Skipped:
		b.setAside(compare.Skipped, notice.Notice{Kind: notice.SkippedNow})
	}
	if p.Sides[old] != nil && p.Sides[now] != nil {
		before, wasThere := p.Sides[old].Benchmarks[b.Function()]
		after, isThere := p.Sides[now].Benchmarks[b.Function()]
		b.SourceChanged = wasThere && isThere && before != after
	}
}
