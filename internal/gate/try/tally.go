package try

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"
)

// A tally counts the events that go test -json writes to it.
type tally struct {
	passed  int
	failed  []test
	unbuilt strings.Builder // the compiler's messages

	onStart func(name string)
	partial []byte
	said    map[test]string // the end of the output of each that is running or has failed
	heard   atomic.Int64    // the time of the last event, from began
	began   time.Time
}

// A test with no name stands for its package.
type test struct{ Package, Test string }

const (
	keptOutput   = 1000 // bytes of each test's
	mostFailures = 5    // that are shown
)

func newTally(onStart func(name string)) *tally {
	return &tally{onStart: onStart, said: map[test]string{}, began: time.Now()}
}

// silence may be called at any time.
func (t *tally) silence() time.Duration { return time.Since(t.began) - time.Duration(t.heard.Load()) }

func (t *tally) Write(data []byte) (int, error) {
	t.heard.Store(int64(time.Since(t.began)))
	t.partial = append(t.partial, data...)
	for {
		line, rest, whole := bytes.Cut(t.partial, []byte("\n"))
		if !whole {
			return len(data), nil
		}
		t.read(line)
		t.partial = rest
	}
}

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
		if strings.HasPrefix(event.Output, "panic: test timed out") {
			t.said[test{Package: event.Package}] = timedOut
		} else if said := t.said[event.test]; said != timedOut {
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

const timedOut = "its tests did not end in time; give more --time"

// failures describes the first few. A failure that only passes on another's is left out.
func (t *tally) failures() (all []string) {
	for _, f := range t.failed {
		passesOn := slices.ContainsFunc(t.failed, func(other test) bool {
			return other != f && other.Package == f.Package && (f.Test == "" || strings.HasPrefix(other.Test, f.Test+"/"))
		})
		if !passesOn || t.said[f] == timedOut {
			all = append(all, strings.TrimSpace(fmt.Sprintf("%s failed:\n%s", strings.TrimSpace(f.Package+" "+f.Test), t.said[f])))
		}
	}
	if more := len(all) - mostFailures; more > 0 {
		return append(all[:mostFailures], fmt.Sprintf("%d more failed", more))
	}
	return all
}
