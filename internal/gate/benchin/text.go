package benchin

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A stream is one test binary's output.
type stream struct {
	pkg     string
	partial []byte // a line that go test -json has not finished
	inBody  bool   // a result has come since the header

	// go test prints a name, runs the benchmark and then prints the numbers, so
	// what the benchmark prints comes between them.
	pending   string
	complaint string // what to report if the numbers never come
}

var (
	config  = regexp.MustCompile(`^((?:# )?[a-z][^\sA-Z:]*):(?:\s+(.*))?$`)
	numbers = regexp.MustCompile(`\d+\t *[-+]?\d[\d.e+]* \S+(?:\t *[-+]?\d[\d.e+]* \S+)*$`)
	failure = regexp.MustCompile(`^FAIL$|^FAIL\s+\S+\s+\d+\.\d+s$|FAIL\t\S+.*|FAIL\s+\S+\s+\[\w+ failed\]|--- FAIL: \S+`)
)

// text handles one line, without its prefix.
func (r *reader) text(s *stream, line string) error {
	line = strings.TrimLeft(line, " \t")
	if strings.Contains(line, "FAIL") {
		if what := failure.FindString(strings.TrimSpace(line)); what != "" {
			if what != "FAIL" || len(r.failures) == 0 {
				r.fail(what)
			}
			return nil
		}
	}
	if handled, err := r.named(s, line); handled {
		return err
	}
	line = strings.TrimSpace(line)
	if s.pending != "" {
		if strings.Contains(line, "/") {
			if ok, err := r.result(s, s.pending, line); ok {
				return err
			}
		}
		if ok, err := r.trailingResult(s, s.pending, line); ok {
			return err
		}
	}
	switch {
	case line == "PASS" || strings.HasPrefix(line, "ok  "):
		r.abandon(s)
		r.crash, s.inBody = "", false
	case strings.HasPrefix(line, "--- SKIP: "):
		r.skip(s, line)
	case strings.HasPrefix(line, "panic: "), strings.HasPrefix(line, "fatal error: "), strings.HasPrefix(line, "signal: "):
		r.crash = line
	case strings.HasPrefix(line, "Unit ") && strings.Contains(line, "=") && len(line) < maxResultLine:
		r.units.WriteString(line + "\n")
	case strings.Contains(line, ":"):
		if m := config.FindStringSubmatch(line); m != nil {
			return r.config(s, m[1], m[2])
		}
	}
	return nil
}

func (r *reader) config(s *stream, key, value string) error {
	switch key {
	case "goos", "goarch", "pkg", "probe-format":
		if strings.ContainsAny(value, " \t") {
			return nil // prose
		}
		r.abandon(s)
		if s.inBody = false; key == "pkg" {
			s.pkg = value
		}
	case "cpu":
		if s.pending != "" || s.inBody && len(value) > 0 && isDigit(value[0]) && !strings.Contains(value, "Gen") {
			return nil // printed by a benchmark
		}
	}
	if r.Config == nil {
		return nil
	}
	return r.Config(key, value)
}

// named handles a line with a benchmark's name in it.
func (r *reader) named(s *stream, line string) (handled bool, err error) {
	const word, maxTries = "Benchmark", 4
	for from, tries := 0, 0; tries < maxTries; tries++ {
		at := strings.Index(line[from:], word)
		if at < 0 {
			break
		}
		at += from
		from = at + len(word)
		end := strings.IndexAny(line[at:], " \t")
		if end < 0 {
			break // go test -v announces a benchmark by its bare name
		}
		name, rest := line[at:at+end], strings.TrimSpace(line[at+end:])
		tabbed := strings.HasPrefix(strings.TrimLeft(line[at+end:], " "), "\t") // as go test prints it
		_, afterCount, _ := strings.Cut(rest, " ")
		resultLike := strings.Contains(afterCount, "/op") && (at == 0 || isDigit(rest[0])) && name != word ||
			at == 0 && name != word && rest != "" && isDigit(rest[0])
		if !tabbed && !resultLike {
			continue
		}
		// go test makes no name such as Benchmarkjson, but other tools do. It may also be a word, as in "Benchmarks 2 and 3".
		if next, _ := utf8.DecodeRuneInString(line[from:]); unicode.IsLower(next) && !r.readsAsResult(name, rest) {
			continue
		}
		if at > 0 && (strings.HasPrefix(line, "#") || strings.HasPrefix(line, "//")) && !strings.ContainsAny(line[:at], "0123456789") {
			return true, nil // commented out
		}
		r.abandon(s)
		res, why := r.parse(name, rest)
		if res != nil {
			return true, r.accept(s, name, res)
		}
		if ok, err := r.trailingResult(s, name, rest); ok {
			return true, err
		}
		if strings.HasPrefix(rest, "--- SKIP") {
			r.skip(s, rest)
		} else {
			s.pending = name
			s.complaint = fmt.Sprintf("%s:%d: cannot read the result %q: %s", r.name, r.line, excerpt(line[at:]), why)
		}
		return true, nil
	}
	return false, nil
}

// readsAsResult reports whether the text after a name is a result, or a damaged one.
func (r *reader) readsAsResult(name, rest string) bool {
	res, _ := r.parse(name, rest)
	return res != nil || rest != "" && isDigit(rest[0]) && strings.Contains(rest, "/op")
}

func (r *reader) skip(s *stream, line string) {
	s.pending = ""
	if name, isBenchmark := strings.CutPrefix(line, "--- SKIP: Benchmark"); isBenchmark {
		name, _, _ = strings.Cut(name, " ")
		r.skipped[Benchmark{s.pkg, strings.Clone(name)}] = true
	}
}

// trailingResult finds the numbers after output that did not end its line.
func (r *reader) trailingResult(s *stream, name, text string) (bool, error) {
	if len(text) > maxResultLine {
		text = text[len(text)-maxResultLine:]
	}
	if !strings.Contains(text, "\t") {
		return false, nil
	}
	if tail := numbers.FindString(text); strings.Contains(tail, "/") {
		return r.result(s, name, tail)
	}
	return false, nil
}

func (r *reader) result(s *stream, name, text string) (bool, error) {
	res, _ := r.parse(name, text)
	if res == nil {
		return false, nil
	}
	return true, r.accept(s, name, res)
}

// abandon gives up on the pending benchmark's numbers.
func (r *reader) abandon(s *stream) {
	if s.pending == "" {
		return
	}
	if r.complaints++; r.complaints <= maxReported || !r.complained[s.pending] {
		name := strings.Clone(s.pending)
		r.unreadable, r.complained[name] = append(r.unreadable, unreadable{name, s.complaint}), true
	}
	s.pending = ""
}
