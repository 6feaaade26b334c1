package try

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/try/advice"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/locks"
)

var framePlace = regexp.MustCompile(`^\t(.*):(\d+)$`)

// parseReport reads what package lockdebug wrote, in the process that it watched.
func parseReport(text string) (r advice.Report) {
	var function string
	for i, line := range strings.Split(text, "\n") {
		place := framePlace.FindStringSubmatch(line)
		switch {
		case i == 0:
			r.Title = strings.TrimPrefix(line, "spinwright: ")
		case strings.HasSuffix(line, " here:"):
			r.Steps = append(r.Steps, advice.Step{Heading: line})
		case place != nil && len(r.Steps) > 0:
			number, _ := strconv.Atoi(place[2]) // digits
			last := &r.Steps[len(r.Steps)-1]
			last.Stack = append(last.Stack, advice.Frame{Function: function, File: place[1], Line: number})
		default:
			function = strings.TrimSuffix(line, "()")
		}
	}
	return r
}

// usesLibrary reports whether the module has locks of ours of its own.
func (s *session) usesLibrary() bool {
	return s.library == carry.Published && s.program.Imports(nil, carry.Published)
}

// explain names a report's locks, and leaves our frames and package testing's out of its stacks.
func (s *session) explain(r advice.Report) advice.Report {
	for i := range r.Steps {
		step := &r.Steps[i]
		step.Stack = slices.DeleteFunc(step.Stack, func(f advice.Frame) bool {
			return strings.HasPrefix(f.Function, s.library+"/") || strings.HasPrefix(f.Function, "testing.")
		})
		var callers []locks.Frame
		for j, f := range step.Stack {
			callers, step.Stack[j].File = append(callers, locks.Frame{Function: f.Function, File: f.File, Line: f.Line}), s.relative(f.File)
		}
		for _, l := range s.program.Behind("", callers) {
			step.Locks = append(step.Locks, l.Name)
		}
	}
	return r
}

// keyOf is the same for reports of the same lines.
func keyOf(r advice.Report) string {
	var sites []string
	for _, step := range r.Steps {
		if len(step.Stack) > 0 {
			sites = append(sites, fmt.Sprint(step.Stack[0].File, ":", step.Stack[0].Line))
		}
	}
	slices.Sort(sites) // a cycle is the same wherever it was closed
	return r.Title + strings.Join(sites, " ")
}
