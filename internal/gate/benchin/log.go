package benchin

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	escapes   = regexp.MustCompile("\x1b(?:\\[[0-?]*[ -/]*[@-~]|[\\]_][^\x07\x1b]*(?:\x07|\x1b\\\\)|\\([A-Z])")
	timestamp = regexp.MustCompile(`^\[?(?:\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?\]? `)
	firstLine = regexp.MustCompile(`^(.*?)(?:goos: [a-z0-9]+|probe-format: \d+)\s*$`)
	afterName = regexp.MustCompile(`Benchmark\S*-\d+ *\t[^\t]*$|^Benchmark\S* *\t[^\t]*$`)
	varying   = regexp.MustCompile(`\d+|\s+`)
)

// A prefix is what a CI system, a container runtime or a mail puts before each
// line. There are too many to list, so its shape is learnt from the line that
// opens every run, with the numbers in it free to vary.
type prefix struct {
	shape *regexp.Regexp
}

func (p *prefix) strip(line string) string {
	if strings.Contains(line, "goos: ") || strings.Contains(line, "probe-format: ") {
		if m := firstLine.FindStringSubmatch(line); m != nil && len(m[1]) < 1024 {
			p.learn(strings.TrimSpace(m[1]))
			return line[len(m[1]):]
		}
	}
	if p.shape != nil {
		if m := p.shape.FindStringIndex(line); m != nil {
			return line[m[1]:]
		}
	}
	if line != "" && (line[0] == '[' || isDigit(line[0])) {
		return line[len(timestamp.FindString(line)):]
	}
	return line
}

func (p *prefix) learn(example string) {
	p.shape = nil
	if example == "" {
		return
	}
	pattern := varying.ReplaceAllStringFunc(regexp.QuoteMeta(example), func(s string) string {
		if isDigit(s[0]) {
			return `\d+`
		}
		return `\s+`
	})
	p.shape, _ = regexp.Compile(`^\s*` + pattern) // invalid UTF-8 leaves no shape
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func clean(line string) string {
	if strings.IndexByte(line, 0x1b) >= 0 {
		line = escapes.ReplaceAllString(line, "")
	}
	if strings.IndexByte(line, 0xef) >= 0 {
		line = strings.ReplaceAll(line, "\ufeff", "") // files that were joined keep their marks
	}
	if strings.IndexByte(line, 0xc2) >= 0 {
		line = strings.ReplaceAll(line, "\u00a0", " ") // text that was copied from a page
	}
	return line
}

func (r *reader) physicalLine(line string) error {
	line = clean(line)
	e, err := r.findEvent(line)
	switch {
	case err != nil:
		return err
	case e != nil:
		return r.event(e)
	}
	return r.text(&r.plain, r.prefix.strip(line))
}

// An event is a line of go test -json.
type event struct{ Action, Package, ImportPath, Test, Output string }

// eventStart is how every event begins. Programs log JSON too, but hardly with these keys in this order.
var eventStart = regexp.MustCompile(`^\{\s*(?:"(?:Time|ImportPath)":\s*"[^"]*",\s*)?"Action":\s*"(?:start|run|pause|cont|pass|bench|fail|output|skip|attr|artifacts|build-output|build-fail)"`)

// findEvent returns nil if the line is anything else, such as JSON that a benchmark has logged.
func (r *reader) findEvent(line string) (*event, error) {
	start := strings.Index(line, `{"`)
	if start < 0 || !strings.Contains(line, `"Action":`) || afterName.MatchString(line[:start]) {
		return nil, nil
	}
	e := new(event)
	err := json.Unmarshal([]byte(line[start:]), e)
	benchmarkRunning := r.plain.pending != ""
	switch {
	case err != nil && !benchmarkRunning && eventStart.MatchString(line[start:]):
		return nil, fmt.Errorf("cannot read this go test -json event: %w", err)
	case err != nil:
		return nil, nil //nolint:nilerr // It is no event.
	case benchmarkRunning && (e.Package == "" || !eventStart.MatchString(line[start:])):
		return nil, nil
	case e.Package == "" && e.ImportPath == "" && e.Test == "" && e.Output == "":
		return nil, nil
	}
	return e, nil
}

// event handles one line of go test -json, which splits lines over events and
// interleaves packages.
func (r *reader) event(e *event) error {
	switch e.Action {
	case "fail", "build-fail":
		r.fail("FAIL " + e.Package + e.ImportPath + " " + e.Test)
	case "output":
		s := r.streams[e.Package]
		if s == nil {
			s = &stream{pkg: e.Package}
			r.streams[e.Package] = s
		}
		for piece := range strings.Lines(e.Output) {
			if s.partial = append(s.partial, piece...); len(s.partial) > MaxLine {
				return errors.New("a line of the test's output is longer than the limit of 1 MiB")
			}
			if strings.HasSuffix(piece, "\n") {
				if err := r.flush(s); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *reader) flush(s *stream) error {
	text := strings.ReplaceAll(strings.TrimSuffix(string(s.partial), "\n"), "\r", " ")
	s.partial = s.partial[:0]
	return r.text(s, clean(text))
}

func (r *reader) flushEvents() error {
	for _, pkg := range slices.Sorted(maps.Keys(r.streams)) {
		if err := r.flush(r.streams[pkg]); err != nil {
			return err
		}
		r.abandon(r.streams[pkg])
	}
	return nil
}
