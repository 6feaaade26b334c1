package try

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/locks"
	"github.com/spinwright/spinwright/internal/wait/lockdebug"
)

// Tests that have been silent for this long, ever since a report, are taken to be in that deadlock.
const stuckAfter = 15 * time.Second

var errStuck = errors.New("stuck")

// findDeadlocks runs the tests with every lock swapped, under the lockdebug tag.
func (s *session) findDeadlocks(ctx context.Context) error {
	s.listLocks()
	swaps := locks.Swaps{}
	for _, g := range s.program.Groups {
		if g.Fixed == "" && (len(s.only) == 0 || slices.Contains(s.only, g)) {
			swaps[g] = typesFor(s.library, g.Kind)[0]
		}
	}
	s.Log("building the tests")
	if err := s.keepBuildable(ctx, swaps); err != nil {
		return err
	}
	watched := s.noteWatched(swaps)
	if len(swaps) == 0 && !s.usesLibrary() {
		return s.concludeNoLocks(ctx, "the module has no sync.Mutex or sync.RWMutex that can be swapped")
	}
	reports := s.suite.Scratch()
	if err := os.Mkdir(reports, 0o700); err != nil {
		return err
	}
	v := s.variant(swaps)
	v.Env = []string{lockdebug.CopiesVariable + "=" + reports}
	s.Log("running the tests, with " + compare.Count(watched, "lock") + " swapped")

	testing, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	began := time.Now()
	events := newTally(func(test string) { s.Progress(test, time.Since(began)) })
	go watch(testing, func() bool { return isStuck(events.silence(), reports) }, func() { stop(errStuck) })
	testErr := s.suite.Test(testing, v, s.Time, events)
	if errors.Is(context.Cause(testing), errStuck) {
		s.suite.Warn(fmt.Sprintf("the tests were stopped, since they had been silent for %v after a report", stuckAfter))
	}
	if err := s.readReports(reports); err != nil {
		return err
	}
	if len(s.result.Deadlocks) == 0 && (ctx.Err() != nil || testErr != nil && events.passed+len(events.failed) == 0) {
		return errors.Join(ctx.Err(), testErr)
	}
	return s.concludeDeadlocks(events, watched)
}

// noteWatched returns how many locks are swapped.
func (s *session) noteWatched(swaps locks.Swaps) (watched int) {
	for _, g := range s.program.Groups {
		if t, swapped := swaps[g]; swapped {
			s.set(g, advice.Unknown, "it was watched as a "+t.String()+", and not timed")
			watched += len(g.Locks)
		} else {
			s.set(g, advice.Unknown, "--only leaves it out")
		}
	}
	return watched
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
	seen := map[string]bool{}
	for _, entry := range entries {
		text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		// Many tests, and the tests of many packages, come upon one fault.
		if r, key := s.explain(parseReport(string(text))); len(text) > 0 && !seen[key] {
			seen[key] = true
			s.result.Deadlocks = append(s.result.Deadlocks, r)
		}
	}
	slices.SortFunc(s.result.Deadlocks, func(a, b advice.Report) int { return strings.Compare(a.Text, b.Text) })
	return nil
}

func (s *session) concludeDeadlocks(events *tally, watched int) error {
	for _, failure := range events.failures() {
		s.suite.Warn(failure)
	}
	coverage := fmt.Sprintf("%s passed, with %d of %s watched", compare.Count(events.passed, "test"), watched, compare.Count(len(s.result.Locks), "lock"))
	if len(s.result.Locks) == 0 {
		coverage = compare.Count(events.passed, "test") + " passed"
	}
	switch found := len(s.result.Deadlocks); {
	case found > 0:
		s.conclude(advice.Deadlock, compare.Count(found, "possible deadlock")+"; "+coverage)
	case events.passed == 0 && events.unbuilt.Len() > 0:
		return errors.New("the tests do not build:\n" + strings.TrimSpace(events.unbuilt.String()))
	case len(events.failed) > 0:
		s.conclude(compare.Inconclusive, "no deadlock was reported, but some tests failed, and may not have reached their locks; "+coverage)
	case events.passed == 0:
		s.conclude(compare.Inconclusive, "no test ran")
	default:
		s.conclude(compare.Pass, "no deadlock was reported; "+coverage)
	}
	return nil
}
