package try

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Tests that have been silent for this long, ever since a report, are taken to be in that deadlock.
const stuckAfter = 15 * time.Second

var errStuck = errors.New("stuck")

// findDeadlocks runs the tests with every lock swapped, under the lockdebug tag.
func (s *session) findDeadlocks(ctx context.Context) error {
	s.listLocks()
	s.Step(notice.Notice{Kind: notice.BuildingTests})
	swaps, err := s.swapAll(ctx)
	if err != nil {
		return err
	}
	if len(swaps) == 0 && !s.usesLibrary() {
		return s.concludeNoLocks(ctx, advice.NoneSwappable)
	}
	reports := s.builder.Scratch()
	if err := os.Mkdir(reports, 0o700); err != nil {
		return err
	}
	watched, err := s.plain.With(gobuild.Variant{Overlay: s.program.Overlay(swaps), Env: []string{lockdebug.CopiesVariable + "=" + reports}})
	if err != nil {
		return err
	}
	s.Step(notice.Notice{Kind: notice.Testing, Count: s.result.Watched})

	testing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := time.Now()
	events := newTally(func(test string) { s.Progress(test, time.Since(began)) })
	go watch(testing, func() bool { return isStuck(events.silence(), reports) }, func() { stop(errStuck) })
	testErr := watched.Test(testing, s.packages, s.Time, events)
	if errors.Is(context.Cause(testing), errStuck) {
		s.warn(notice.Notice{Kind: notice.TestsStopped, Time: stuckAfter})
	}
	if err := s.readReports(reports); err != nil {
		return err
	}
	if len(s.result.Deadlocks) == 0 && (ctx.Err() != nil || testErr != nil && events.passed+len(events.failed) == 0) {
		return errors.Join(ctx.Err(), testErr)
	}
	return s.concludeDeadlocks(events)
}

// watch calls then once a condition holds.
func watch(ctx context.Context, condition func() bool, then func()) {
	for tick := time.Tick(time.Second); ctx.Err() == nil; <-tick {
		if condition() {
			then()
		}
	}
}

func isStuck(silence time.Duration, reports string) bool {
	const slack = time.Second         // between a report's file and its last line in the tests' output
	entries, _ := os.ReadDir(reports) // readReports gives the error
	return silence > stuckAfter && slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		info, err := entry.Info()
		return err == nil && time.Since(info.ModTime()) < silence+slack
	})
}

func (s *session) readReports(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	reports := map[string]advice.Report{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		// Many tests, and the tests of many packages, come upon one fault.
		if r := s.explain(parseReport(string(text))); len(text) > 0 {
			reports[keyOf(r)] = r
		}
	}
	for _, key := range slices.Sorted(maps.Keys(reports)) {
		s.result.Deadlocks = append(s.result.Deadlocks, reports[key])
	}
	return nil
}

func (s *session) concludeDeadlocks(events *tally) error {
	s.warn(events.failures()...)
	s.result.Passed, s.result.Failed = events.passed, len(events.failed)
	switch {
	case len(s.result.Deadlocks) > 0:
		s.conclude(advice.Deadlock, advice.Tested)
	case events.passed == 0 && events.buildError() != nil:
		return events.buildError()
	case len(events.failed) > 0 || events.passed == 0:
		s.conclude(compare.Inconclusive, advice.Tested)
	default:
		s.conclude(compare.Pass, advice.Tested)
	}
	return nil
}
