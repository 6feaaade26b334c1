package hunt

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spinwright/spinwright/internal/gate/child"
)

// A transcript follows the output of -test.v=test2json. A subtest counts as part of its test.
type transcript struct {
	order          []string       // in which the tests first began
	started, ended map[string]int // times
	passed, failed map[string]bool
	last           string // that began or ended
	oursFailed     bool   // as an example does if any goroutine prints

	lines   child.Lines
	said    map[string]*child.Transcript // by each test that runs or has failed, and under "" by none
	speaker string
	ours    string // the end of the name of a test that does not count
	onStart func(name string)
	heard   atomic.Pointer[time.Time]
}

func newTranscript(ours string, onStart func(name string)) *transcript {
	t := &transcript{
		started: map[string]int{}, ended: map[string]int{}, passed: map[string]bool{}, failed: map[string]bool{},
		said: map[string]*child.Transcript{}, ours: ours, onStart: onStart,
	}
	t.lines.Each = t.read
	t.heard.Store(new(time.Now()))
	return t
}

func (t *transcript) Write(data []byte) (int, error) {
	t.heard.Store(new(time.Now()))
	return t.lines.Write(data)
}

// heardAt alone may be called while the process runs.
func (t *transcript) heardAt() time.Time { return *t.heard.Load() }

// framing matches a line of package testing's own. It may follow output that did not end its line.
var framing = regexp.MustCompile(child.Frame + `\s*(?:===|---) ([A-Z]+):?(?: +([^/\s]+)(/)?)?`)

func (t *transcript) read(line []byte) {
	m := framing.FindSubmatchIndex(line)
	if m == nil || m[0] > 0 {
		if t.said[t.speaker] == nil {
			t.said[t.speaker] = new(child.Transcript)
		}
		words, _, _ := strings.Cut(string(line), child.Frame)
		_, _ = t.said[t.speaker].Write([]byte(words)) // which cannot fail
	}
	if m == nil {
		return
	}
	action, name, isSubtest := string(line[m[2]:m[3]]), "", m[6] >= 0
	if m[4] >= 0 {
		name = string(line[m[4]:m[5]])
	}
	if name == "" && t.failed[t.speaker] { // a panic's words come after its test has failed
		return
	}
	if t.speaker = name; isSubtest || name == "" {
		return
	} else if strings.HasSuffix(name, t.ours) {
		t.oursFailed, t.speaker = t.oursFailed || action == "FAIL", ""
		return
	}
	switch action {
	case "RUN":
		if t.started[name]++; t.started[name] == 1 {
			t.order = append(t.order, name)
		}
		t.last = name
		t.onStart(name)
	case "FAIL":
		t.ended[name]++
		t.failed[name], t.last = true, name
		delete(t.passed, name)
	case "PASS", "SKIP":
		t.ended[name]++
		if t.last, t.speaker = name, ""; !t.failed[name] {
			delete(t.said, name)
		}
		if action == "PASS" && !t.failed[name] {
			t.passed[name] = true
		}
	}
}

func (t *transcript) running() []string {
	return slices.DeleteFunc(slices.Clone(t.order), func(name string) bool { return t.ended[name] >= t.started[name] })
}

func (t *transcript) finished() []string {
	return slices.DeleteFunc(slices.Clone(t.order), func(name string) bool { return t.ended[name] < t.started[name] })
}

// rounds returns how often the tests began.
func (t *transcript) rounds() int {
	return slices.Max(slices.AppendSeq([]int{0}, maps.Values(t.started)))
}

func (t *transcript) excerpt(name string) string {
	if t.said[name] == nil {
		return ""
	}
	return strings.TrimPrefix(t.said[name].Excerpt(), "\n")
}
