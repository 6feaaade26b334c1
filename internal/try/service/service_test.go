package service

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func read(l Load, text string) (*benchin.Sample, error) {
	if l.Command == "" {
		l.Command = "{}"
	}
	if err := l.Check(); err != nil {
		return nil, err
	}
	var output child.Transcript
	_, _ = output.Write([]byte(text))
	return l.Read(&output, 2*time.Second, "p")
}

func TestMetrics(t *testing.T) {
	for _, c := range []struct {
		load         Load
		output, unit string
		want         float64
		better       int
	}{
		{Load{}, "listening\nBenchmarkload 100 250 ns/op\n", "sec/op", 250e-9, -1},
		{Load{Metric: Wall}, "", "sec/op", 2, -1},
		{Load{Metric: `Requests/sec: +(\S+)`}, "Requests/sec:  12,345.5\r\n", "metric", 12345.5, +1},
		{Load{Metric: `^SET: (\S+) requests per second`}, "SET: 1 requests per second\rSET: 7 requests per second\n", "metric", 7, +1},
		{Load{Metric: `p99 (\S+)`}, "p99 850us", "metric", 850e-6, -1},
		{Load{Metric: `score=(\d+)`, Better: Lower}, "score=3", "metric", 3, -1},
	} {
		s, err := read(c.load, c.output)
		testkit.Must(t, err)
		if got, _ := s.Value(Name, c.unit); math.Abs(got/c.want-1) > 1e-9 || s.Units.GetBetter(c.unit) != c.better {
			t.Errorf("%q gives %v, better %d", c.output, got, s.Units.GetBetter(c.unit))
		}
	}
}

func TestWhatCannotBeJudged(t *testing.T) {
	for want, l := range map[string]Load{
		"needs {}": {Command: "./load"}, "--metric wall": {}, "needs brackets": {Metric: `\d+`}, "missing closing": {Metric: `(`},
		"printed nothing that": {Metric: `ops (\d+)`}, "neither a number": {Metric: `(\w+)=`}, "give --better": {Metric: `score=(\d+)`},
		"higher or lower": {Metric: `(.)`, Better: "more"}, "goes with --metric": {Metric: Wall, Better: Higher},
	} {
		_, err := read(l, "score=3\n")
		testkit.ErrorHas(t, err, want)
	}
}

func FuzzMetric(f *testing.F) {
	f.Add("Requests/sec: 1,000.5\n")
	f.Fuzz(func(t *testing.T, output string) {
		if s, err := read(Load{Metric: `: (\S+)`, Better: Higher}, output); err == nil {
			if v, _ := s.Value(Name, "metric"); math.IsNaN(v) || math.IsInf(v, 0) || !strings.Contains(output, ": ") {
				t.Errorf("%q gives %v", output, v)
			}
		}
	})
}
