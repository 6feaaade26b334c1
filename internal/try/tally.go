package try

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/notice"
)

// A tally counts the events that go test -json writes to it.
type tally struct {
	passed  int
	failed  []test
	unbuilt strings.Builder // the compiler's messages

	onStart func(name string)
	lines   child.Lines
	said    map[test]string // the end of the output of each that is running or has failed
}

// A test with no name stands for its package.
type test struct{ Package, Test string }

const (
	keptOutput   = 1000 // bytes of each test's
	mostFailures = 5    // that are shown
)

func newTally(onStart func(name string)) *tally {
	t := &tally{onStart: onStart, said: map[test]string{}}
	t.lines.Each = t.read
	return t
}

func (t *tally) Write(data []byte) (int, error) { return t.lines.Write(data) }

func (t *tally) read(line []byte) {
	var event struct {
		test
		Action, Output string
	}
	if json.Unmarshal(line, &event) != nil {
		return // a wrapper's own words
	}
	isTopLevel := event.Test != "" && !strings.Contains(event.Test, "/")
	switch event.Action {
	case "run":
		t.onStart(event.Test)
	case "build-output":
		t.unbuilt.WriteString(event.Output)
	case "output":
		if strings.HasPrefix(event.Output, timedOut) {
			t.said[test{Package: event.Package}] = timedOut
		} else if said := t.said[event.test]; said != timedOut && !strings.HasPrefix(event.Output, "=== ") && !strings.HasPrefix(event.Output, "--- FAIL") {
			said += event.Output
			t.said[event.test] = said[max(0, len(said)-keptOutput):]
		}
	case "fail":
		t.failed = append(t.failed, event.test)
	case "pass", "skip":
		if delete(t.said, event.test); isTopLevel && event.Action == "pass" {
			t.passed++
		}
	}
}

// buildError is nil if the compiler said nothing.
func (t *tally) buildError() error {
	if t.unbuilt.Len() == 0 {
		return nil
	}
	return errors.New("the tests do not build:\n" + strings.TrimSpace(t.unbuilt.String()))
}

// timedOut stands for the output of a package whose time ran out.
const timedOut = "panic: test timed out"

// allFailures leaves out one that only passes on another's.
func (t *tally) allFailures() (all []notice.Notice) {
	for _, f := range t.failed {
		passesOn := slices.ContainsFunc(t.failed, func(other test) bool {
			return other != f && other.Package == f.Package && (f.Test == "" || strings.HasPrefix(other.Test, f.Test+"/"))
		})
		if t.said[f] == timedOut {
			all = append(all, notice.Notice{Kind: notice.TestsTimedOut, Place: f.Package})
		} else if !passesOn {
			all = append(all, notice.Notice{Kind: notice.TestFailed, Name: f.Test, Place: f.Package, Detail: t.said[f]})
		}
	}
	return all
}

// failures describes the first few.
func (t *tally) failures() []notice.Notice { return fewFailures(t.allFailures()) }

// fewFailures counts the failures after the first few, in place of their notices.
func fewFailures(all []notice.Notice) []notice.Notice {
	failures := 0
	all = slices.DeleteFunc(all, func(n notice.Notice) bool {
		if n.Kind != notice.TestFailed && n.Kind != notice.FailsWhenShaken {
			return false
		}
		failures++
		return failures > mostFailures
	})
	if failures > mostFailures {
		return append(all, notice.Notice{Kind: notice.MoreTestsFailed, Count: failures - mostFailures})
	}
	return all
}
