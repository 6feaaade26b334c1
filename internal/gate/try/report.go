package try

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/advice"
	"github.com/spinwright/spinwright/internal/gate/carry"
	"github.com/spinwright/spinwright/internal/gate/locks"
)

// A report is what package lockdebug wrote.
type report struct {
	title string
	steps []step
}

// A step is one acquisition: a line such as "goroutine 7 locked 0xc000012345 here:", and a stack.
type step struct {
	heading string
	stack   []locks.Frame
}

var (
	framePlace = regexp.MustCompile(`^\t(.*):(\d+)$`)
	address    = regexp.MustCompile(`0x[0-9a-f]+`)
)

func parseReport(text string) (r report) {
	var function string
	for i, line := range strings.Split(text, "\n") {
		place := framePlace.FindStringSubmatch(line)
		switch {
		case i == 0:
			r.title = strings.TrimPrefix(line, "spinwright: ")
		case strings.HasSuffix(line, " here:"):
			r.steps = append(r.steps, step{heading: line})
		case place != nil && len(r.steps) > 0:
			number, _ := strconv.Atoi(place[2]) // digits
			last := &r.steps[len(r.steps)-1]
			last.stack = append(last.stack, locks.Frame{Function: function, File: place[1], Line: number})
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
// Reports that have one key are of the same lines.
func (s *session) explain(r report) (explained advice.Report, key string) {
	var text strings.Builder
	var sites []string
	explained.Locks = []string{}
	text.WriteString(r.title + "\n")
	for _, st := range r.steps {
		stack := slices.DeleteFunc(st.stack, func(f locks.Frame) bool {
			return strings.HasPrefix(f.Function, s.library+"/") || strings.HasPrefix(f.Function, "testing.")
		})
		var names []string
		for _, l := range s.program.Behind("", stack) {
			if names = append(names, l.Name); !slices.Contains(explained.Locks, l.Name) {
				explained.Locks = append(explained.Locks, l.Name)
			}
		}
		if strings.HasPrefix(st.heading, "goroutine ") {
			text.WriteString("\n")
		}
		text.WriteString(address.ReplaceAllStringFunc(st.heading, func(at string) string {
			if len(names) == 0 {
				return at
			}
			return strings.Join(names, " or ") + " (" + at + ")"
		}) + "\n")
		for i, f := range stack {
			fmt.Fprintf(&text, "  %s\n      %s:%d\n", f.Function, s.relative(f.File), f.Line)
			if i == 0 {
				sites = append(sites, fmt.Sprint(f.File, ":", f.Line))
			}
		}
	}
	slices.Sort(sites) // a cycle is the same wherever it was closed
	explained.Text = text.String()
	return explained, r.title + strings.Join(sites, " ")
}
