package try

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// leastTestTime is for the tests of a swap, however short --time is. Like building, it comes on top.
const leastTestTime = 2 * time.Minute

// check takes out of swaps, and fixes, each winner with which the module would not compile, or would fail a test.
func (s *session) check(ctx context.Context, winners []*candidate, swaps locks.Swaps) error {
	if !slices.ContainsFunc(winners, func(c *candidate) bool { return !c.winner().isChecked }) {
		return nil
	}
	for _, c := range winners {
		c.winner().isChecked = true
	}
	if err := s.keepBuildable(ctx, swaps); err != nil {
		return err
	}
	return s.keepOnly(swaps, func(v variant, users []string) (*notice.Notice, error) { return s.brokenTest(ctx, v, users) })
}

// keepBuildable does so for the compiler alone. Package locks has seen to nearly all of that;
// it cannot see into cgo, or what depends on a lock's size.
func (s *session) keepBuildable(ctx context.Context, swaps locks.Swaps) error {
	var before map[string]string
	return s.keepOnly(swaps, func(v variant, users []string) (*notice.Notice, error) {
		failures, err := v.Compile(ctx, users)
		if err == nil && len(failures) > 0 && before == nil {
			before, err = s.plain.Compile(ctx, users)
		}
		maps.DeleteFunc(failures, func(path, _ string) bool { return before[path] != "" })
		if err != nil || len(failures) == 0 {
			return nil, err
		}
		return &notice.Notice{Kind: notice.WouldNotCompile, Detail: failures[slices.Min(slices.Collect(maps.Keys(failures)))]}, nil
	})
}

// keepOnly finds by bisection the swaps to which there is an objection, in the packages that link any of them.
func (s *session) keepOnly(swaps locks.Swaps, objection func(v variant, users []string) (*notice.Notice, error)) error {
	groups := slices.DeleteFunc(slices.Clone(s.program.Groups), func(g *locks.Group) bool { return swaps[g] == locks.Type{} })
	users := s.program.Users(groups)
	if len(users) == 0 {
		return nil
	}
	good := locks.Swaps{}
	var bisect func(groups []*locks.Group) error
	bisect = func(groups []*locks.Group) error {
		next := maps.Clone(good)
		for _, g := range groups {
			next[g] = swaps[g]
		}
		v, err := s.swapped(next)
		if err != nil {
			return err
		}
		switch why, err := objection(v, users); {
		case err != nil:
			return err
		case why == nil:
			good = next
		case len(groups) == 1:
			groups[0].Fixed = why
			delete(swaps, groups[0])
		default:
			if err := bisect(groups[:len(groups)/2]); err != nil {
				return err
			}
			return bisect(groups[len(groups)/2:])
		}
		return nil
	}
	defer s.noteFixed()
	return bisect(groups)
}

// brokenTest returns a test that fails with a variant twice, and passes without it in between, or nil.
func (s *session) brokenTest(ctx context.Context, v variant, packages []string) (*notice.Notice, error) {
	s.Step(notice.Notice{Kind: notice.TestingSwap, Change: v.Change, Count: len(packages)})
	limit := max(s.Time, leastTestTime)
	var suspects []notice.Notice
	for run, m := range []*gobuild.Module{v.Module, s.plain, v.Module} {
		// A package has half, so that one that hangs is reported, and leaves time for others.
		testing, stop := context.WithTimeout(ctx, limit)
		events := newTally(func(test string) { s.Progress(test, s.spent) })
		err := m.Test(testing, packages, limit/2, events)
		unfinished := testing.Err() != nil || err != nil && events.passed+len(events.failed) == 0
		if stop(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures := events.allFailures()
		if run == 0 {
			suspects = failures
		}
		if unfinished || m == s.plain && slices.ContainsFunc(failures, func(f notice.Notice) bool { return f.Kind == notice.TestsTimedOut }) {
			s.warn(notice.Notice{Kind: notice.TestsUnfinished, Change: v.Change, Time: limit})
		}
		suspects = slices.DeleteFunc(slices.Clone(suspects), func(suspect notice.Notice) bool {
			fails := slices.ContainsFunc(failures, func(f notice.Notice) bool { return f.Place == suspect.Place && f.Name == suspect.Name })
			return fails == (m == s.plain)
		})
		if len(suspects) == 0 {
			return nil, nil
		}
		packages = nil
		for _, suspect := range suspects {
			packages = append(packages, suspect.Place)
		}
	}
	if suspects[0].Kind == notice.TestsTimedOut {
		suspects[0].Detail = timedOut
	}
	suspects[0].Kind = notice.FailsTest
	return &suspects[0], nil
}
