package try

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// A variant is the module with a change.
type variant struct {
	notice.Change
	*gobuild.Module
}

// swapped returns the module with some swaps.
func (s *session) swapped(swaps locks.Swaps) (v variant, err error) {
	for g, t := range swaps {
		swap := notice.Swap{From: "sync." + string(g.Kind), To: t.String()}
		if len(g.Locks) > 0 {
			swap.Lock, swap.With = g.Locks[0].Name, len(g.Locks)-1
		}
		v.Swaps = append(v.Swaps, swap)
	}
	v.Module, err = s.plain.With(gobuild.Variant{Overlay: s.program.Overlay(swaps)})
	return v, err
}

// benchmarks builds the module as it is, and lists the benchmarks that work and are not ignored.
func (s *session) benchmarks(ctx context.Context) ([]*race.Benchmark, error) {
	const share = 0.2 // of the time
	s.Step(notice.Notice{Kind: notice.BuildingBenchmarks})
	if err := s.buildPlain(ctx); err != nil {
		return nil, err
	}
	began, limit := time.Now(), portion(share, s.Time)
	// Patience wears out in half of the total.
	listing, err := s.binaries.List(ctx, s.parts(), race.ListOptions{Limit: limit, Total: 2 * limit, Progress: s.progress})
	s.spent += time.Since(began)
	var working []*race.Benchmark
	for _, b := range listing.Benchmarks {
		switch seen := b.Seen[gobuild.Old]; seen.Fate {
		case race.Ran:
			b.Seen[gobuild.New] = seen // a variant has the same benchmarks
			working = append(working, b)
		case race.Unseen:
			s.warn(notice.Notice{Kind: notice.NotListed, Place: b.Package})
		case race.Hung:
			s.warn(notice.Notice{Kind: notice.LeftOut, Name: b.Name, Place: b.Package, Time: seen.Wall})
		}
	}
	for _, n := range race.Failures(listing.Benchmarks) {
		if n.Kind == notice.FailedOnce {
			continue // a race reports it
		}
		if len(working) == 0 {
			return nil, fmt.Errorf("no benchmark works; %s of %s failed: %s", n.Name, n.Place, n.Detail)
		}
		n.Kind = notice.Failed
		s.warn(n)
	}
	return slices.DeleteFunc(working, func(b *race.Benchmark) bool { return s.Compare.Ignores(b.Name) }), err
}

// parts puts the functions that seem to be concurrent first, in case there is no time to list them all.
func (s *session) parts() []race.Part {
	var first, last []race.Part
	for _, p := range s.binaries.Pairs {
		concurrent, serial := race.Part{Pair: p}, race.Part{Pair: p}
		for _, function := range race.Whole(p).Functions {
			if s.program.Concurrent(p.Path)[function] {
				concurrent.Functions = append(concurrent.Functions, function)
			} else {
				serial.Functions = append(serial.Functions, function)
			}
		}
		first, last = append(first, concurrent), append(last, serial)
	}
	return slices.DeleteFunc(append(first, last...), func(p race.Part) bool { return len(p.Functions) == 0 })
}

// buildPlain leaves out the packages that do not build, unless that is all of them.
func (s *session) buildPlain(ctx context.Context) error {
	packages, err := s.plain.Packages(ctx, s.packages)
	if err != nil {
		return err
	}
	pairs := gobuild.Match(packages, nil)
	notices, err := s.builder.Link(ctx, pairs)
	s.warn(notices...)
	s.binaries = race.Binaries{Builder: s.builder, Pairs: slices.DeleteFunc(pairs, func(p *gobuild.Pair) bool { return !p.Sides[gobuild.Old].Builds() })}
	for _, p := range packages {
		switch {
		case p.Builds():
		case len(s.binaries.Pairs) == 0:
			return cmp.Or(err, fmt.Errorf("%s does not build: %w", p.Path, p.Err))
		default:
			s.warn(notice.Notice{Kind: notice.Unbuilt, Place: p.Path, Detail: p.Err.Error()})
		}
	}
	return err
}

// against links a variant's side of the packages that some benchmarks are in.
func (s *session) against(ctx context.Context, v variant, benchmarks []*race.Benchmark) (race.Binaries, error) {
	var before, after []*gobuild.Package
	for _, b := range benchmarks {
		plain := s.binaries.Pair(b.Package).Sides[gobuild.Old]
		before, after = append(before, plain), append(after, v.Twin(plain))
	}
	binaries := race.Binaries{Builder: s.builder, Pairs: gobuild.Match(before, after)}
	if _, err := s.builder.Link(ctx, binaries.Pairs); err != nil { // its notices are the plain build's
		return binaries, err
	}
	return binaries, s.builder.AddLayouts(ctx, binaries.Pairs, race.Stages[0].Layouts)
}

// swapAll returns the plainest swap for each lock that can have one, and notes which those are.
func (s *session) swapAll(ctx context.Context) (locks.Swaps, error) {
	swaps := locks.Swaps{}
	for _, g := range s.program.Groups {
		if g.Fixed == nil && (len(s.only) == 0 || slices.Contains(s.only, g)) {
			swaps[g] = typesFor(s.library, g.Kind)[0]
		}
	}
	err := s.keepBuildable(ctx, swaps)
	for _, g := range s.program.Groups {
		if t, swapped := swaps[g]; swapped {
			s.set(g, advice.Unknown, advice.Watched, advice.Trial{Type: t.String()})
			s.result.Watched += len(g.Locks)
		} else {
			s.set(g, advice.Unknown, advice.NotNamed)
		}
	}
	return swaps, err
}
