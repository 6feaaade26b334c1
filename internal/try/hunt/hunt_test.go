package hunt

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// output has ^ for the mark of a line of package testing's.
const output = `^=== RUN   TestA
^=== RUN   TestA/sub
^--- PASS: TestA/sub (0.00s)
^--- PASS: TestA (0.00s)
^=== NAME
^=== RUN   TestSlow
^=== PAUSE TestSlow
^=== RUN   TestSkip
--- FAIL: TestForged (0.00s)
^--- SKIP: TestSkip (0.00s)
^=== RUN   End
^--- PASS: End (0.00s)
^=== RUN   TestB
wrong^--- FAIL: TestB (0.00s)
^=== NAME
panic: ouch
`

func transcribe(text string) *transcript {
	t := newTranscript("End", func(string) {})
	for piece := range slices.Chunk([]byte(strings.ReplaceAll(text, "^", "\x16")), 7) {
		_, _ = t.Write(piece)
	}
	return t
}

func TestTranscript(t *testing.T) {
	p := &process{transcript: transcribe(output), verdict: verdict{ending: crashed}}
	got := fmt.Sprint(p.passed, p.running(), p.finished(), p.culprits(), maps.Collect(p.failures()))
	if want := "map[TestA:true] [TestSlow] [TestA TestSkip TestB] [TestB] map[TestB:panic: ouch]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzTranscript(f *testing.F) {
	f.Add(output)
	f.Fuzz(func(t *testing.T, text string) {
		tr := transcribe(text)
		for name := range tr.passed {
			if tr.failed[name] || !strings.Contains(text, "PASS") {
				t.Errorf("%q has passed", name)
			}
		}
		if len(tr.running())+len(tr.finished()) != len(tr.started) {
			t.Errorf("%q and %q are not %v", tr.running(), tr.finished(), tr.started)
		}
	})
}

func TestHowLongAVerdictWaits(t *testing.T) {
	const limit, never = time.Minute, time.Duration(0)
	report := deadlock.Report{Parts: []deadlock.Part{{Waits: deadlock.Receive}}}
	proved, inferred := []deadlock.Finding{{Report: report, Hangs: true, Hopeless: true}}, []deadlock.Finding{{Report: report, Hangs: true}}
	for _, c := range []struct {
		why               string
		findings, ifStill []deadlock.Finding
		state             string // of a goroutine
		moves, talks      bool
		timer, want       time.Duration
	}{
		{why: "the runtime has proved it", findings: proved, state: "select", want: 100 * time.Millisecond},
		{why: "another test may be about to end", findings: proved, state: "sleep", want: 1100 * time.Millisecond},
		{why: "the tracker says so, and nothing moves", findings: inferred, state: "select", want: 1000 * time.Millisecond},
		{why: "a timer may yet end it", findings: inferred, state: "select", timer: 3 * time.Second, want: 3200 * time.Millisecond},
		{why: "others move", findings: inferred, state: "select", moves: true, want: 15100 * time.Millisecond},
		{why: "the tests go on", findings: inferred, state: "select", talks: true, want: limit},
		{why: "only stillness says so", ifStill: inferred, state: "select", want: limit},
		{why: "it waits for a timer", ifStill: inferred, state: "select", timer: time.Hour, want: never},
		{why: "it sleeps", ifStill: inferred, state: "sleep", want: never},
		{why: "it works", ifStill: inferred, state: "select", moves: true, want: never},
	} {
		v := verdict{judge: func(_ *deadlock.Scene, still bool) []deadlock.Finding {
			if still && c.ifStill != nil {
				return slices.Clone(c.ifStill)
			}
			return slices.Clone(c.findings)
		}}
		began, got := time.Unix(1, 0), time.Duration(0)
		for heard := began; v.ending == finished && got < limit; {
			got += 100 * time.Millisecond
			s := &deadlock.Scene{Dump: "goroutine 9 [running]:\n\ngoroutine 2 [" + c.state + "]:\nm.f()\n\tm.go:1\n", Longest: c.timer}
			if !c.moves && s.IsQuiet() {
				s.Rested = got
			}
			if c.talks {
				heard = began.Add(got)
			}
			v.see(s, began.Add(got), heard)
		}
		if v.ending == finished {
			v.timeIsUp(limit)
		}
		if v.ending == timedOut {
			got = never
		}
		if got != c.want || (len(v.firm()) > 0) != (c.want != never) {
			t.Errorf("%s: stuck after %v, with %d findings; want %v", c.why, got, len(v.firm()), c.want)
		}
	}
}
