// Package benchin reads Go benchmark results as people bring them: in UTF-8 or
// UTF-16, inside a CI log, as go test -json events, or mixed with what the
// benchmarks printed. It restores the plain format, and x/perf parses that.
package benchin

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/perf/benchunit"

	"github.com/spinwright/spinwright/internal/sys/textin"
)

// The limits on input. Sizes are in bytes.
const (
	MaxLine = 1 << 20
	MaxFile = 1 << 30

	// MaxNames is the limit on different benchmarks, and on packages.
	MaxNames = 250_000

	maxResultLine = 60 << 10 // x/perf reads no longer one
	maxReported   = 20
)

// ErrNoResults means that an input has no result.
var ErrNoResults = errors.New("no benchmark results")

var (
	errTooLarge     = fmt.Errorf("larger than the limit of %d GiB", MaxFile>>30)
	errTooManyNames = fmt.Errorf("more different benchmarks than the limit of %d rows", MaxNames)
)

// A Handler receives the contents in order. An error stops the reading.
type Handler struct {
	// Config gets each "key: value" line. The key of "# key: value" is "# key".
	Config func(key, value string) error
	// Result gets each result, which it must not keep, and its package.
	Result func(pkg string, r *benchfmt.Result) error
}

// Notes is what Read found beside the results.
type Notes struct {
	Units benchfmt.UnitMetadataMap
	// Unreadable describes the lines that look like results and are not.
	Unreadable []string
	// Skipped has the benchmarks that said so, as they do under -v.
	Skipped map[Benchmark]bool
}

// A Benchmark is a name, without "Benchmark", in a package.
type Benchmark struct{ Package, Name string }

type reader struct {
	Handler
	name   string
	line   int
	prefix prefix
	zeros  bool // some line has a zero byte

	plain   stream
	streams map[string]*stream // by package, for go test -json

	parser  *benchfmt.Reader
	feed    bytes.Buffer
	units   strings.Builder
	results int
	read    map[string]bool // benchmarks with a result

	skipped    map[Benchmark]bool
	unreadable []unreadable    // the first few, and the first of each benchmark
	complained map[string]bool // those benchmarks
	complaints int
	failures   []string
	crash      string // a panic that no PASS has followed
}

type unreadable struct{ benchmark, message string }

// Read reads one input. It fails if the input records a failed run, has no
// result, or has a benchmark of which no line can be read.
func Read(name string, in io.Reader, h Handler) (Notes, error) {
	if f, ok := in.(fs.File); ok {
		if info, err := f.Stat(); err == nil && info.Size() > MaxFile {
			return Notes{}, fmt.Errorf("%s: %w", name, errTooLarge)
		}
	}
	r := &reader{
		Handler: h, name: name, streams: map[string]*stream{}, read: map[string]bool{},
		complained: map[string]bool{}, skipped: map[Benchmark]bool{},
	}
	limited := &io.LimitedReader{R: in, N: MaxFile + 1}
	lines := bufio.NewScanner(textin.UTF8(limited))
	lines.Buffer(nil, MaxLine+2)
	lines.Split(splitLines)
	for lines.Scan() {
		r.line++
		r.zeros = r.zeros || bytes.IndexByte(lines.Bytes(), 0) >= 0
		if err := r.physicalLine(lines.Text()); err != nil {
			return Notes{}, fmt.Errorf("%s:%d: %w", name, r.line, err)
		}
		if max(len(r.read), len(r.complained), len(r.skipped), len(r.streams)) > MaxNames {
			return Notes{}, fmt.Errorf("%s:%d: %w", name, r.line, errTooManyNames)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return Notes{}, fmt.Errorf("%s:%d: the line is longer than the limit of %d MiB", name, r.line+1, MaxLine>>20)
	case err != nil:
		return Notes{}, fmt.Errorf("%s: %w", name, err)
	case limited.N == 0:
		return Notes{}, fmt.Errorf("%s: %w", name, errTooLarge)
	}
	if err := r.flushEvents(); err != nil {
		return Notes{}, fmt.Errorf("%s:%d: %w", name, r.line, err)
	}
	return r.finish()
}

// splitLines ends a line at LF, at CR, or at any number of CRs and then LF.
func splitLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	if end < 0 {
		return bufio.ScanLines(data, atEOF)
	}
	rest := bytes.TrimLeft(data[end:], "\r")
	if len(rest) == 0 && !atEOF {
		return 0, nil, nil
	}
	return len(data) - len(bytes.TrimPrefix(rest, []byte("\n"))), data[:end], nil
}

func (r *reader) finish() (Notes, error) {
	r.abandon(&r.plain)
	if r.crash != "" {
		r.fail(r.crash)
	}
	if len(r.failures) > 0 {
		return Notes{}, fmt.Errorf("%s: the run failed: %s", r.name, strings.Join(r.failures, "; "))
	}
	var notes Notes
	for i, u := range r.unreadable {
		if !r.read[u.benchmark] {
			return Notes{}, errors.New(u.message)
		}
		if i < maxReported {
			notes.Unreadable = append(notes.Unreadable, u.message)
		}
	}
	if more := r.complaints - maxReported; more > 0 {
		notes.Unreadable = append(notes.Unreadable, fmt.Sprintf("%s: %d more lines cannot be read", r.name, more))
	}
	if r.results == 0 && r.zeros {
		return Notes{}, fmt.Errorf("%s: %w: %w", r.name, ErrNoResults, textin.ErrZeroBytes)
	}
	if r.results == 0 {
		return Notes{}, fmt.Errorf("%s: %w (was go test run with -bench?)", r.name, ErrNoResults)
	}
	meta := benchfmt.NewReader(strings.NewReader(r.units.String()), r.name)
	for meta.Scan() {
		if bad, ok := meta.Result().(*benchfmt.SyntaxError); ok {
			notes.Unreadable = append(notes.Unreadable, r.name+": a Unit line: "+bad.Msg)
		}
	}
	notes.Units, notes.Skipped = meta.Units(), r.skipped
	return notes, nil
}

func (r *reader) fail(what string) {
	if what = excerpt(what); len(r.failures) < maxReported && !slices.Contains(r.failures, what) {
		r.failures = append(r.failures, what)
	}
}

func excerpt(s string) string {
	const limit = 160
	if len(s) > limit {
		s = strings.ToValidUTF8(s[:limit], "") + "…"
	}
	return textin.Printable(strings.Join(strings.Fields(s), " "))
}

// parse hands one line to x/perf. It returns the result, or why there is none.
func (r *reader) parse(name, numbers string) (*benchfmt.Result, string) {
	if len(name)+len(numbers) > maxResultLine {
		return nil, "it is longer than 60 KiB"
	}
	if r.parser == nil {
		r.parser = benchfmt.NewReader(&r.feed, r.name)
	}
	// The line always yields a record, so the parser never sees the end of its input.
	r.feed.WriteString(name)
	r.feed.WriteByte(' ')
	r.feed.WriteString(numbers)
	r.feed.WriteByte('\n')
	r.parser.Scan()
	switch record := r.parser.Result().(type) {
	case *benchfmt.Result:
		for i, v := range record.Values {
			if v.Value == 0 { // which the parser leaves in its own unit
				_, record.Values[i].Unit = benchunit.Tidy(1, v.Unit)
				record.Values[i].OrigUnit = cmp.Or(v.OrigUnit, v.Unit)
			}
			if math.IsNaN(v.Value) || math.IsInf(v.Value, 0) || v.Unit == "sec/op" && v.Value < 0 {
				return nil, fmt.Sprintf("%v is not a measurement", v.Value)
			}
		}
		return record, ""
	case *benchfmt.SyntaxError:
		return nil, record.Msg
	}
	return nil, "not a result"
}

func (r *reader) accept(s *stream, name string, res *benchfmt.Result) error {
	s.pending, s.inBody = "", true
	if r.results++; !r.read[name] {
		r.read[strings.Clone(name)] = true
	}
	return r.Result(s.pkg, res)
}
