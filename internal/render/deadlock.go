package render

import (
	"fmt"
	"strings"

	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

type deadlockJSON struct {
	Certainty deadlock.Certainty `json:"certainty"`
	Locks     []string           `json:"locks"` // those that have a name
	Text      string             `json:"text"`
}

type coverageJSON struct {
	Passed  int           `json:"tests_passed"`
	Failed  int           `json:"tests_failed"`
	Shaken  int           `json:"shaken_runs"`
	Ignored int           `json:"ignored"`
	Idle    int           `json:"idle_goroutines"`
	Locks   advice.Census `json:"locks"`
}

// wordDeadlock has the words of package deadlock, which a program under the lockdebug tag prints too.
func wordDeadlock(r deadlock.Report) deadlockJSON {
	names := []string{}
	for _, a := range r.Accesses() {
		if a.Name != "" {
			names = append(names, a.Name)
		}
	}
	return deadlockJSON{r.Certainty, distinct(names), strings.ReplaceAll(r.Text(""), "\n\t", "\n    ")}
}

func (d *Doc) hunt(h *advice.Hunt) {
	for _, r := range h.Reports {
		d.Code(wordDeadlock(r).Text)
		d.Gap()
	}
	if c := h.Census; len(c.Untaken)+len(c.Modules) > 0 {
		if len(c.Untaken) > 0 {
			d.Line("No test took " + some(c.Untaken) + ".")
		}
		if len(c.Modules) > 0 {
			d.Line("The locks in other modules are those of " + some(c.Modules) + ".")
		}
		d.Gap()
	}
}

// tested is the last line. It says what the search covered, and what it did not.
func tested(h *advice.Hunt) string {
	if h.Passed+h.Failed+h.Slow+h.Ignored+len(h.Reports) == 0 {
		return "no test ran"
	}
	return join("; ", huntVerdict(h), testsRun(h), unwatched(h.Census),
		counted(len(h.Census.Untaken), count(len(h.Census.Untaken), "watched lock")+" never taken"),
		counted(h.Ignored, count(h.Ignored, "report")+" ignored"),
		counted(h.Idle, count(h.Idle, "goroutine")+" left idle on a channel, which --strict shows"))
}

// counted returns "" for none.
func counted(n int, text string) string {
	if n == 0 {
		return ""
	}
	return text
}

func huntVerdict(h *advice.Hunt) string {
	const none = "no deadlock was reported"
	switch {
	case len(h.Reports) > 0:
		kinds := map[deadlock.Certainty]int{}
		for _, r := range h.Reports {
			kinds[r.Certainty]++
		}
		parts := each([]deadlock.Certainty{deadlock.Stuck, deadlock.Cycle, deadlock.Class}, func(c deadlock.Certainty) string {
			return counted(kinds[c], fmt.Sprint(kinds[c], " ", c))
		})
		return count(len(h.Reports), "possible deadlock") + " (" + join(", ", parts...) + ")"
	case h.Slow > 0:
		return none + ", but the tests of " + count(h.Slow, "package") + " did not end in time"
	case h.Failed > 0:
		return none + ", but some tests failed, and may not have reached their locks"
	case h.Unbuilt > 0:
		return none + ", but the tests of " + count(h.Unbuilt, "package") + " did not build"
	case h.Blind:
		return none + ", but none of these packages' locks was watched"
	}
	return none
}

func testsRun(h *advice.Hunt) string {
	c, text := h.Census, count(h.Passed, "test")+" passed"
	if all := c.Watched + c.Fixed + c.NotChosen + c.Unlinked; all > 0 {
		text += fmt.Sprintf(", with %d of %s watched", c.Watched, count(all, "lock"))
	}
	return text + counted(h.Shaken, fmt.Sprintf(", and %s shaken with --seed %d", count(h.Shaken, "run"), h.Seed))
}

func unwatched(c advice.Census) string {
	why := join(", ",
		counted(c.Fixed, fmt.Sprint(c.Fixed, " that cannot be swapped")),
		counted(c.NotChosen, fmt.Sprint(c.NotChosen, " that --only leaves out")),
		counted(c.Unlinked, fmt.Sprint(c.Unlinked, " that these tests do not link")),
		counted(c.Foreign, fmt.Sprint(c.Foreign, " more in other modules")))
	return counted(len(why), "not watched: "+why)
}
