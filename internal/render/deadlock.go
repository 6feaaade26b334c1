package render

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/spinwright/spinwright/internal/try/advice"
)

var address = regexp.MustCompile(`0x[0-9a-f]+`)

// deadlock gives a report as package lockdebug would, with the names of the locks.
func deadlock(r advice.Report) string {
	var text strings.Builder
	text.WriteString(r.Title + "\n")
	for _, step := range r.Steps {
		if strings.HasPrefix(step.Heading, "goroutine ") {
			text.WriteString("\n")
		}
		text.WriteString(address.ReplaceAllStringFunc(step.Heading, func(at string) string {
			return cmp.Or(list("", step.Locks, " or ", " ("+at+")"), at)
		}) + "\n")
		for _, f := range step.Stack {
			fmt.Fprintf(&text, "  %s\n      %s:%d\n", f.Function, f.File, f.Line)
		}
	}
	return text.String()
}

func tested(res *advice.Result) string {
	coverage := count(res.Passed, "test") + " passed"
	if len(res.Locks) > 0 {
		coverage += fmt.Sprintf(", with %d of %s watched", res.Watched, count(len(res.Locks), "lock"))
	}
	switch {
	case len(res.Deadlocks) > 0:
		return count(len(res.Deadlocks), "possible deadlock") + "; " + coverage
	case res.Failed > 0:
		return "no deadlock was reported, but some tests failed, and may not have reached their locks; " + coverage
	case res.Passed == 0:
		return "no test ran"
	}
	return "no deadlock was reported; " + coverage
}
