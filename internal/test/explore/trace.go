package explore

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

func (r *run) note(what string) {
	if r.tracing {
		r.trace = append(r.trace, fmt.Sprintf("thread %d %-44s %s", r.current.id, what, caller()))
	}
}

// noteFor speaks of a thread that is blocked.
func (r *run) noteFor(t *Thread, what string) {
	if r.tracing {
		r.trace = append(r.trace, fmt.Sprintf("thread %d %-44s %s", t.id, what, t.where))
	}
}

// caller returns the two innermost source lines of the code under test.
func caller() string {
	const lines = 2
	var pcs [32]uintptr
	var found []string
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for more := true; more && len(found) < lines; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if !plumbing(frame) {
			dir, file := path.Split(frame.File)
			found = append(found, fmt.Sprintf("%s/%s:%d", path.Base(dir), file, frame.Line))
		}
	}
	return strings.Join(found, " < ")
}

// plumbing reports whether a frame is the explorer's, the runtime's, or in a file that is replaced.
func plumbing(frame runtime.Frame) bool {
	dir := path.Dir(frame.File)
	if strings.HasSuffix(frame.File, "_test.go") {
		return false
	}
	for _, suffix := range []string{"/explore", "/internal/raw", "/wait/park", "/wait/spin", "/runtime", "/iter"} {
		if strings.HasSuffix(dir, suffix) {
			return true
		}
	}
	return strings.Contains(dir, "/explore/fake/") || strings.HasSuffix(frame.File, "/shm/kernel.go")
}
