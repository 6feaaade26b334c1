package compare

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/testkit"
)

// lines returns n results, each a little above the last.
func lines(name string, n int, value float64, unit string) (text string) {
	for i := range n {
		text += fmt.Sprintf("Benchmark%s 10 %v %s\n", name, value*(1+float64(i)/1000), unit)
	}
	return text
}

func many(rows, n int) (text string) {
	for i := range rows {
		text += lines(fmt.Sprint("Other", i), n, 100, "ns/op")
	}
	return text
}

func compareTexts(t testing.TB, before, after string, o Options) *Result {
	a, err := Read("old", strings.NewReader(before))
	testkit.Must(t, err)
	b, err := Read("new", strings.NewReader(after))
	testkit.Must(t, err)
	return Compare(a, b, o)
}

func TestOutcomes(t *testing.T) {
	base, slow := lines("A-8", 10, 100, "ns/op"), lines("A-8", 10, 110, "ns/op")
	for name, c := range map[string]struct {
		before, after      string
		thresholds, ignore []string
		anyMachine         bool
		want               string // the outcome, the first rows' verdicts, and part of the reason
	}{
		"slower":            {before: base, after: slow, want: "regressed regressed"},
		"faster":            {before: slow, after: base, want: "pass improved"},
		"under threshold":   {before: base, after: lines("A-8", 10, 104, "ns/op"), want: "pass same"},
		"own threshold":     {before: base, after: slow, thresholds: []string{"^A$=20%", "1%"}, want: "pass same"},
		"other threshold":   {before: base, after: slow, thresholds: []string{"size=1k=20%"}, want: "regressed regressed"},
		"higher is better":  {before: lines("A", 10, 100, "ops/s"), after: lines("A", 10, 80, "ops/s"), want: "regressed regressed"},
		"metadata":          {before: lines("A", 10, 100, "hits/op"), after: "Unit hits/op better=higher\n" + lines("A", 10, 120, "hits/op"), want: "pass improved"},
		"no direction":      {before: lines("A", 10, 100, "score"), after: lines("A", 10, 80, "score"), want: "inconclusive unknown|no known direction"},
		"first allocation":  {before: lines("A", 1, 0, "allocs/op"), after: lines("A", 1, 1, "allocs/op"), want: "regressed regressed"},
		"exact unit":        {before: "Unit size-B assume=exact\n" + lines("A", 1, 100, "size-B"), after: lines("A", 1, 110, "size-B"), want: "regressed regressed"},
		"packages":          {before: "pkg: a\n" + base + "pkg: b\n" + slow, after: "pkg: a\n" + slow + "pkg: b\n" + base, want: "regressed regressed improved"},
		"added and removed": {before: base + lines("B-8", 10, 1, "ns/op"), after: base + lines("C-8", 10, 1, "ns/op"), want: "pass same removed added"},
		"nothing in common": {before: base, after: lines("B-8", 10, 1, "ns/op"), want: "inconclusive removed added|no row in common"},
		"ignored":           {before: base + many(1, 10), after: slow + many(1, 10), ignore: []string{"BenchmarkA"}, want: "pass regressed same"},
		"all ignored":       {before: base, after: slow, ignore: []string{"."}, want: "inconclusive regressed|nothing was compared"},
		"dates differ":      {before: "date: 1\n" + base, after: "date: 2\n" + base, want: "pass same"},
		"machines":          {before: "cpu: X\n" + base, after: "cpu: Y\n" + slow, want: `inconclusive unknown|"X" in old and "Y" in new`},
		"mixed machines":    {before: "cpu: X\n" + base, after: "cpu: X\n" + base + "cpu: Y\n" + base, want: `inconclusive unknown|"X" and "Y"`},
		"GOMAXPROCS":        {before: base, after: lines("A-4", 10, 110, "ns/op"), want: "inconclusive removed added|GOMAXPROCS"},
		"any machine":       {before: "cpu: X\n" + base, after: "cpu: Y\n" + lines("A-4", 10, 110, "ns/op"), anyMachine: true, want: "regressed regressed"},
		"six among 23":      {before: lines("A", 6, 100, "ns/op") + many(22, 6), after: lines("A", 6, 200, "ns/op") + many(22, 6), want: "regressed regressed"},
		"six among 24":      {before: lines("A", 6, 100, "ns/op") + many(23, 6), after: lines("A", 6, 200, "ns/op") + many(23, 6), want: "inconclusive unknown|-count=7"},
		"few, but another":  {before: base + many(1, 1), after: slow + many(1, 1), want: "regressed regressed unknown"},
	} {
		o, err := NewOptions(c.thresholds, c.ignore, c.anyMachine)
		testkit.Must(t, err)
		res := compareTexts(t, c.before, c.after, o)
		got := res.Outcome
		for _, r := range res.Rows {
			got += " " + r.Verdict
		}
		if verdicts, reason, _ := strings.Cut(c.want, "|"); !strings.HasPrefix(got, verdicts) || !strings.Contains(res.Reason, reason) {
			t.Errorf("%s: %.60s: %s", name, got, res.Reason)
		}
	}
}

func noisy(rng *rand.Rand, rows, n int) string {
	var b strings.Builder
	for i := range rows * n {
		fmt.Fprintf(&b, "BenchmarkRow%d-8 \t 1000\t %.1f ns/op\t %.2f MB/s\t %d B/op\t 2 allocs/op\n", i/n, 100+20*rng.Float64(), 50+10*rng.Float64(), 64+rng.IntN(3))
	}
	return b.String()
}

func TestNoiseSeldomFails(t *testing.T) {
	rng, alarms := rand.New(rand.NewPCG(1, 1)), 0
	for range testkit.Scale(40) {
		if compareTexts(t, noisy(rng, 30, 10), noisy(rng, 30, 10), Options{}).Outcome != Pass {
			alarms++
		}
	}
	if alarms > 2 {
		t.Errorf("%d false alarms", alarms)
	}
}

func FuzzThreshold(f *testing.F) {
	for _, text := range []string{"5%", "a=b=20%", "5", "NaN%", "(=1%"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if o, err := NewOptions([]string{text}, nil, false); err == nil && (!(o.threshold("a=b") >= 0) || !strings.Contains(text, "%")) {
			t.Errorf("%q was accepted", text)
		}
	})
}

func BenchmarkCompare(b *testing.B) {
	for _, shape := range [][2]int{{5000, 10}, {2000, 25}, {1000, 50}, {5, 10_000}, {50_000, 10}} {
		b.Run(fmt.Sprintf("lines=%d/count=%d", 2*shape[0]*shape[1], shape[1]), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			before, after := noisy(rng, shape[0], shape[1]), noisy(rng, shape[0], shape[1])
			for b.Loop() {
				compareTexts(b, before, after, Options{})
			}
		})
	}
}
