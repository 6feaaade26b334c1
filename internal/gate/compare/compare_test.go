package compare_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// lines returns n results, each a little above the last.
func lines(name string, n int, value float64, unit string) (text string) {
	for i := range n {
		text += fmt.Sprintf("Benchmark%s 10 %v %s\n", name, value*(1+float64(i)/1000), unit)
	}
	return text
}

// withRate returns six results of a benchmark that calls SetBytes.
func withRate(ns, bytes float64) (text string) {
	for i := range 6 {
		ns := ns * (1 + float64(i)/1000)
		text += fmt.Sprintf("BenchmarkA 10 %v ns/op %.2f MB/s\n", ns, 1000*bytes/ns)
	}
	return text
}

func many(rows, n int) (text string) {
	for i := range rows {
		text += lines(fmt.Sprint("Other", i), n, 100, "ns/op")
	}
	return text
}

func compareTexts(t testing.TB, before, after string, o compare.Options) *compare.Result {
	a, err := benchin.ReadSet("old", strings.NewReader(before))
	testkit.Must(t, err)
	b, err := benchin.ReadSet("new", strings.NewReader(after))
	testkit.Must(t, err)
	return compare.Compare(a, b, o)
}

func TestOutcomes(t *testing.T) {
	base, slow := lines("A-8", 10, 100, "ns/op"), lines("A-8", 10, 110, "ns/op")
	var wide, wideAndSlow string
	for i := range 12 {
		wide += lines("A", 1, float64(100+5*i), "ns/op")
		wideAndSlow += lines("A", 1, 1.16*float64(100+5*i), "ns/op")
	}
	for name, c := range map[string]struct {
		before, after      string
		thresholds, ignore []string
		anyMachine, strict bool
		want               string // the outcome, the first rows' verdicts, and part of the reason
	}{
		"slower":             {before: base, after: slow, want: "regressed regressed"},
		"faster":             {before: slow, after: base, want: "pass improved"},
		"under threshold":    {before: base, after: lines("A-8", 10, 104, "ns/op"), want: "pass same"},
		"own threshold":      {before: base, after: slow, thresholds: []string{"^A$=20%", "1%"}, want: "pass same"},
		"other threshold":    {before: base, after: slow, thresholds: []string{"size=1k=20%"}, want: "regressed regressed"},
		"higher is better":   {before: lines("A", 10, 100, "ops/s"), after: lines("A", 10, 80, "ops/s"), want: "regressed regressed"},
		"metadata":           {before: lines("A", 10, 100, "hits/op"), after: "Unit hits/op better=higher\n" + lines("A", 10, 120, "hits/op"), want: "pass improved"},
		"no direction":       {before: lines("A", 10, 100, "score"), after: lines("A", 10, 80, "score"), want: "inconclusive unknown|no known direction"},
		"first allocation":   {before: lines("A", 1, 0, "allocs/op"), after: lines("A", 1, 1, "allocs/op"), want: "regressed regressed"},
		"exact unit":         {before: "Unit size-B assume=exact\n" + lines("A", 1, 100, "size-B"), after: lines("A", 1, 110, "size-B"), want: "regressed regressed"},
		"packages":           {before: "pkg: a\n" + base + "pkg: b\n" + slow, after: "pkg: a\n" + slow + "pkg: b\n" + base, want: "regressed regressed improved"},
		"added and removed":  {before: base + lines("B-8", 10, 1, "ns/op"), after: base + lines("C-8", 10, 1, "ns/op"), want: "pass same removed added"},
		"nothing in common":  {before: base, after: lines("B-8", 10, 1, "ns/op"), want: "inconclusive removed added|no row in common"},
		"ignored":            {before: base + many(1, 10), after: slow + many(1, 10), ignore: []string{"BenchmarkA"}, want: "pass regressed same"},
		"all ignored":        {before: base, after: slow, ignore: []string{"."}, want: "inconclusive regressed|nothing was compared"},
		"dates differ":       {before: "date: 1\n" + base, after: "date: 2\n" + base, want: "pass same"},
		"machines":           {before: "cpu: X\n" + base, after: "cpu: Y\n" + slow, want: `inconclusive unknown|"X" in old and "Y" in new`},
		"mixed machines":     {before: "cpu: X\n" + base, after: "cpu: X\n" + base + "cpu: Y\n" + base, want: `inconclusive unknown|"X" and "Y"`},
		"GOMAXPROCS":         {before: base, after: lines("A-4", 10, 110, "ns/op"), want: "inconclusive removed added|GOMAXPROCS"},
		"any machine":        {before: "cpu: X\n" + base, after: "cpu: Y\n" + lines("A-4", 10, 110, "ns/op"), anyMachine: true, want: "regressed regressed"},
		"six among 23":       {before: lines("A", 6, 100, "ns/op") + many(22, 6), after: lines("A", 6, 200, "ns/op") + many(22, 6), want: "regressed regressed"},
		"six among 24":       {before: lines("A", 6, 100, "ns/op") + many(23, 6), after: lines("A", 6, 200, "ns/op") + many(23, 6), want: "inconclusive unknown|-count=7"},
		"says what may hide": {before: base, after: lines("A-8", 10, 103, "ns/op"), want: "pass same|a slowdown of up to 3.4% could have hidden"},
		"unsettled":          {before: wide + many(40, 12), after: wideAndSlow + many(40, 12), want: "pass unknown same|may have regressed: A sec/op (+16.0%, p=0.0"},
		"unsettled, strict":  {before: wide, after: wide, strict: true, want: "inconclusive unknown|0 rows decided, 1 open"},
		"settled, strict":    {before: base, after: base + lines("B-8", 10, 1, "ns/op"), strict: true, want: "pass same added"},
		"renamed":            {before: base + many(1, 10), after: base + lines("B", 10, 1000, "ns/op"), want: "pass same removed added|1 removed: Other0"},
		"renamed, strict":    {before: base + many(1, 10), after: base, strict: true, want: "inconclusive same removed"},
		"skipped, strict":    {before: base + "--- SKIP: BenchmarkB\n", after: base + lines("B/x-8", 10, 1, "ns/op"), strict: true, want: "inconclusive same unknown|1 skipped on one side: B/x-8"},
		"ignored, strict":    {before: base + many(1, 10), after: base, ignore: []string{"Other"}, strict: true, want: "pass same removed"},
		"doubt, strict":      {before: base + lines("B", 10, 1, "score"), after: base + lines("B", 10, 9, "score"), strict: true, want: "pass same unknown|direction is not known: score"},
		"a rate is its time": {before: withRate(100, 1000) + many(22, 6), after: withRate(110.8, 1000) + many(22, 6), thresholds: []string{"10%"}, want: "regressed regressed regressed"},
		"a rate of its own":  {before: withRate(100, 1000), after: withRate(100, 500), want: "regressed same regressed"},
		"on the threshold":   {before: base, after: lines("A-8", 10, 105.2, "ns/op"), want: "inconclusive unknown|may have regressed: A-8 sec/op (+5.2%"},
		"perhaps a gain":     {before: base, after: lines("A-8", 10, 95, "ns/op"), strict: true, want: "pass unknown|up to 0.0%"},
		"few, but another":   {before: base + many(1, 1), after: slow + many(1, 1), want: "regressed regressed unknown"},
	} {
		o, err := compare.Rules{Thresholds: c.thresholds, Ignore: c.ignore, AnyMachine: c.anyMachine, Strict: c.strict}.Parse()
		testkit.Must(t, err)
		res := compareTexts(t, c.before, c.after, o)
		got := string(res.Outcome)
		for _, r := range res.Rows {
			got += " " + string(r.Verdict)
		}
		if verdicts, reason, _ := strings.Cut(c.want, "|"); !strings.HasPrefix(got, verdicts) || !strings.Contains(render.Why(res), reason) {
			t.Errorf("%s: %.60s: %s", name, got, render.Why(res))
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
		if compareTexts(t, noisy(rng, 30, 10), noisy(rng, 30, 10), compare.Options{}).Outcome != compare.Pass {
			alarms++
		}
	}
	if alarms > 2 {
		t.Errorf("%d false alarms", alarms)
	}
}

func TestUnnamedCPUs(t *testing.T) {
	base := lines("A", 10, 100, "ns/op")
	testkit.Has(t, strings.Join(render.Notices(compareTexts(t, base, base, compare.Options{}).Warnings), ""), "neither side names its CPU")
	if warnings := compareTexts(t, "cpu: X\n"+base, "cpu: X\n"+base, compare.Options{}).Warnings; len(warnings) > 0 {
		t.Error(warnings)
	}
}

func BenchmarkCompare(b *testing.B) {
	for _, shape := range [][2]int{{5000, 10}, {2000, 25}, {1000, 50}, {5, 10_000}, {50_000, 10}} {
		b.Run(fmt.Sprintf("lines=%d/count=%d", 2*shape[0]*shape[1], shape[1]), func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			before, after := noisy(rng, shape[0], shape[1]), noisy(rng, shape[0], shape[1])
			for b.Loop() {
				compareTexts(b, before, after, compare.Options{})
			}
		})
	}
}
