package benchin

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
	"golang.org/x/text/encoding/unicode"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

const plain = "goos: linux\ngoarch: arm64\npkg: example.com/a\ncpu: 12th Gen Chip\n" +
	"BenchmarkPut/size=1k-8   \t    1000\t      1500 ns/op\t  20.50 MB/s\n" +
	"BenchmarkPut/size=1k-8   \t    1000\t      1600 ns/op\t  19.00 MB/s\n" +
	"PASS\nok  \texample.com/a\t1.2s\n"

func digest(text string) (string, Notes, error) {
	var out strings.Builder
	notes, err := Read("in", strings.NewReader(text), Handler{
		Config: func(key, value string) error {
			if key == "cpu" {
				out.WriteString(value + ";")
			}
			return nil
		},
		Result: func(pkg string, r *benchfmt.Result) error {
			fmt.Fprint(&out, pkg, " ", r.Name, r.Values, ";")
			return nil
		},
	})
	return out.String(), notes, err
}

func eachLine(text string, f func(i int, line string) string) string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i := range lines {
		lines[i] = f(i, lines[i])
	}
	return strings.Join(lines, "\n") + "\n"
}

func prefixed(format, text string) string {
	return eachLine(text, func(i int, line string) string { return fmt.Sprintf(format, 7+i) + line })
}

// events splits the text every few bytes, and interleaves another package.
func events(text string) (out string) {
	for ; text != ""; text = text[min(11, len(text)):] {
		piece, _ := json.Marshal(text[:min(11, len(text))])
		out += `{"Action":"output","Package":"example.com/a","Output":` + string(piece) + "}\n"
		out += `{"Action":"output","Package":"example.com/b","Output":"noise 1\t"}` + "\n"
	}
	return out
}

func utf16(order unicode.Endianness, bom unicode.BOMPolicy, text string) string {
	out, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
	return out
}

func printing(what string) string { return strings.ReplaceAll(plain, "-8   \t", "-8   \t"+what) }

var kinds = map[string]string{
	"UTF-8 mark":            "\ufeff" + plain,
	"UTF-16":                utf16(unicode.LittleEndian, unicode.UseBOM, plain),
	"UTF-16, big-endian":    utf16(unicode.BigEndian, unicode.UseBOM, plain),
	"CR":                    strings.ReplaceAll(plain, "\n", "\r"),
	"CR CR LF":              strings.ReplaceAll(plain, "\n", "\r\r\n"),
	"spaces":                strings.ReplaceAll(plain, "\t", " \u00a0"),
	"colour":                eachLine(plain, func(_ int, line string) string { return "\x1b[1;32m" + line + "\x1b[0m\x1b[K" }),
	"Actions":               prefixed("2026-01-02T03:04:%02d.1234567Z ", plain),
	"gh run view":           prefixed("bench (ubuntu)\tRun Benchmarks\t2026-01-02T03:04:%02d.1Z ", plain),
	"GitLab":                prefixed("2026-01-02T03:04:%02d.123456Z 01O ", plain),
	"Jenkins":               prefixed("[2026-01-02T03:04:%02d.000Z] [linux] ", plain),
	"TeamCity":              prefixed("[03:04:%02d] :\t [Step 1/2] ", plain),
	"BuildKit":              prefixed("#12 %d.345 ", plain),
	"Compose":               prefixed("bench-%d  | ", plain),
	"numbered":              prefixed("%6d\t", plain),
	"quoted":                eachLine(plain, func(_ int, line string) string { return "> " + line }),
	"prose":                 "Benchmark results for 3 runs\nBenchmarks 2 and 3 are slow.\nBenchmarkPut is new:\n```\n" + plain + "```\nFAILED is not a word here\n",
	"prints":                printing("warming 2 caches\ncpu: 45%\npkg: has been loaded\n"),
	"prints a number":       printing("3 files\n"),
	"prints, no newline":    printing("ready"),
	"logs JSON":             printing(`{"level":"INFO","Action":"login"}` + "\n" + `{"Action":"fail","Test":"x"}` + "\n" + `{"Action":7,"cut` + "\n"),
	"logs JSON, no newline": printing(`{"Action":"run"}`),
	"logs JSON first":       `{"Time":"now","Action":"fail"}` + "\n" + `{"user":{"Action":[]}}` + "\n" + plain,
	"logs JSON in JSON":     events(printing(`{"Action":"fail","Package":"x"}` + "\n")),
	"recovered panic":       printing("\npanic: on purpose\n"),
	"verbose":               strings.ReplaceAll(plain, "BenchmarkPut/", "BenchmarkPut\nBenchmarkPut/size=1k\n    put_test.go:9: hello\nBenchmarkPut/"),
	"JSON":                  events(plain),
	"JSON in a log":         prefixed("2026-01-02T03:04:%02d.1Z ", events(printing("hello\n"))),
}

func TestEveryKindReadsLikeThePlainOne(t *testing.T) {
	want, _, err := digest(plain)
	testkit.Must(t, err)
	testkit.Has(t, want, "12th Gen Chip;example.com/a Put/size=1k-8", "1600 ns/op")
	for kind, text := range kinds {
		if got, notes, err := digest(text); got != want || err != nil || len(notes.Unreadable) > 0 {
			t.Errorf("%s: %s, %v, %v", kind, got, notes.Unreadable, err)
		}
	}
}

func TestUnreadableLinesAreReported(t *testing.T) {
	for _, damage := range []string{"16x0 ns/op", "1,600 ns/op", "NaN ns/op", "-5 ns/op", "1600", ""} {
		text := strings.Replace(plain, "1600 ns/op\t  19.00 MB/s", damage, 1)
		if got, notes, err := digest(text); err != nil || strings.Count(got, "Put") != 1 || len(notes.Unreadable) != 1 || !strings.HasPrefix(notes.Unreadable[0], "in:6: ") {
			t.Errorf("%q: %s, %v, %v", damage, got, notes.Unreadable, err)
		}
	}
}

func TestLowerCaseNames(t *testing.T) {
	for _, text := range []string{"Benchmarkjson_size 1 300 total-bytes\n", prefixed("[%d] ", plain+"Benchmarkjson_size\t1\t300 total-bytes\n")} {
		got, _, err := digest(text + "Benchmarking 3 more files\nBenchmarks 2 and 3 are slow\n")
		testkit.Must(t, err)
		testkit.Has(t, got, "json_size [{300 total-bytes")
	}
	_, _, err := digest(plain + "Benchmarkjson 1 3x0 ns/op\n")
	testkit.ErrorHas(t, err, "cannot read", "Benchmarkjson")
}

func TestRefusals(t *testing.T) {
	failed := plain + "--- FAIL: BenchmarkGet\nFAIL\nFAIL\texample.com/b\t0.1s\n"
	for text, want := range map[string]string{
		"": "no benchmark results", "PASS\n": "no benchmark results",
		utf16(unicode.BigEndian, unicode.IgnoreBOM, plain): "byte order mark", utf16(unicode.LittleEndian, unicode.IgnoreBOM, plain): "byte order mark",
		failed: "example.com/b", prefixed("[%d] ", failed): "BenchmarkGet", events(failed): "BenchmarkGet",
		prefixed("job %d | ", "FAIL  example.com/c [build failed]\n"): "example.com/c",
		plain + "panic: boom\n":                            "panic: boom",
		plain + "BenchmarkGet-8 \t 10\t 1;5 ns/op\n":       "in:9: cannot read",
		plain + `{"Action":"output","Pack`:                 "in:9: cannot read this go test -json event",
		plain + strings.Repeat("x", 2*MaxLine):             "in:9: the line is longer",
		`{"Action":"build-fail","ImportPath":"example/d"}`: "example/d",
	} {
		_, _, err := digest(text)
		testkit.ErrorHas(t, err, want)
	}
	f, err := os.Create(filepath.Join(t.TempDir(), "huge"))
	testkit.Must(t, err)
	defer f.Close()
	testkit.Must(t, f.Truncate(MaxFile+1))
	_, err = Read("huge", f, Handler{})
	if at, _ := f.Seek(0, io.SeekCurrent); at != 0 {
		t.Error("it was read before it was refused")
	}
	testkit.ErrorHas(t, err, "limit of 1 GiB")
}

func FuzzRead(f *testing.F) {
	testkit.MinimiseBriefly(f)
	for _, text := range kinds {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		results := 0
		_, err := Read("in", strings.NewReader(text), Handler{Result: func(_ string, r *benchfmt.Result) error {
			if results++; len(r.Values) == 0 || math.IsNaN(r.Values[0].Value) {
				t.Errorf("%+v", r)
			}
			return nil
		}})
		if err == nil && results == 0 {
			t.Error("success without a result")
		}
	})
}

func TestRowLimit(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for units, benchmarks := range map[string]int{"1 ns/op": 2 * maxBenchmarks, "1 a 1 b 1 c 1 d 1 e 1 f 1 g 1 h": maxBenchmarks} {
		var text strings.Builder
		for i := range benchmarks {
			fmt.Fprintf(&text, "BenchmarkN%d 1 %s\n", i, units)
		}
		in := strings.NewReader(text.String())
		_, err := ReadSet("old", in)
		if testkit.ErrorHas(t, err, "limit of 125000 benchmarks, or of 500000 rows"); in.Len() < text.Len()/3 {
			t.Error("it read on past the limit")
		}
	}
}

func TestSamplesComeBackWhole(t *testing.T) {
	const output = "goos: linux\npkg: theirs\nUnit score better=higher\nchatter\nBenchmarkA-2 5 0 ns/op 12.5 MB/s 3 score\nBenchmarkA/b-2 5 1 ns/op\nPASS\n"
	s, err := ReadSample(output, "ours", []string{"A-2"})
	testkit.Must(t, err)
	if got := string(Format([]*Sample{s, s})); got != "Unit score better=higher\ngoos: linux\npkg: ours\n\n"+strings.Repeat("BenchmarkA-2 5 0 ns/op 12.5 MB/s 3 score\n", 2) {
		t.Error(got)
	}
	if _, ok := s.Value("A-2", "sec/op"); !ok {
		t.Error("a time of zero is in another unit")
	}
	if _, err := ReadSample(output, "ours", []string{"B-2"}); !errors.Is(err, ErrNoResults) {
		t.Error(err)
	}
}
