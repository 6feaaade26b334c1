package compare_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/benchin"
	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// counted has 8 rounds that lie up to the spread about a time, which was 100, and a count, which was 100 too.
func counted(ns, spread, count float64) compare.Record {
	r := synthetic.Record("A", ns-spread, ns+spread, ns-spread/2, ns+spread/2, ns-spread/3, ns+spread/3, ns-spread/4, ns+spread/4)
	if count > 0 {
		r.Counts = compare.Counts{Old: []float64{100}, New: []float64{count}}
	}
	return r
}

func TestTimeAndCountsTogether(t *testing.T) {
	const noisy = 40
	for _, c := range []struct {
		ns, spread, count float64
		want              string // the outcome, the row of time and the row of instructions
	}{
		{100, 1, 130, "pass, same by time, same by time"},
		{130, 1, 100, "regressed, regressed by time, same by instructions"},
		{70, 1, 130, "pass, improved by time, improved by time"},
		{100, noisy, 108, "regressed, regressed by instructions, regressed by instructions"},
		{102, noisy, 104, "pass, same by instructions, same by instructions"},
		{112, noisy, 100, "inconclusive, unknown by , same by instructions"},
		{75, noisy, 100, "pass, unknown by , same by instructions"},
		{90, noisy, 80, "pass, improved by instructions, improved by instructions"},
		{112, noisy, 80, "inconclusive, unknown by , improved by instructions"},
		{90, 15, 130, "pass, unknown by , unknown by "}, // time has ruled a regression out
		{102, noisy, 0, "inconclusive, unknown by "},
	} {
		res := compare.Paired([]compare.Record{counted(c.ns, c.spread, c.count)}, compare.Options{})
		got := string(res.Outcome)
		for _, r := range res.Rows {
			got += fmt.Sprintf(", %s by %s", r.Verdict, r.DecidedBy)
		}
		if got != c.want {
			t.Errorf("%+v: %s, with %v", c, got, *res.Rows[0].DeltaInterval)
		}
	}
}

func TestACountHasItsTimesThresholdUnlessARuleNamesIt(t *testing.T) {
	for rules, want := range map[string]compare.Outcome{":sec/op=20%": compare.Pass, "20% :instructions/op=2%": compare.Fail} {
		o, err := compare.Rules{Thresholds: strings.Fields(rules)}.Parse()
		testkit.Must(t, err)
		if res := compare.Paired([]compare.Record{counted(100, 70, 108)}, o); res.Outcome != want {
			t.Errorf("%s: %s", rules, render.Why(res))
		}
	}
}

func TestCountsAlone(t *testing.T) {
	record := counted(100, 1, 130)
	record.Counts.Alone = true
	if res := compare.Paired([]compare.Record{record}, compare.Options{}); res.Outcome != compare.Fail || len(res.Rows) != 1 || res.Rows[0].Unit != compare.Instructions {
		t.Error(render.Why(res))
	}
}

func TestAPassNeedsAVerdictOnTheCodeThatChanged(t *testing.T) {
	named := func(name string, r compare.Record, changed bool) compare.Record {
		r.Name, r.RunsChange = name, changed
		return r
	}
	open, same := counted(101, 40, 0), counted(100, 1, 0)
	untouched, slow := compare.Record{Untouched: true}, compare.Record{Trouble: &compare.Trouble{Problem: compare.TooSlow}}
	strict := compare.Options{Rules: compare.Rules{Strict: true}}
	for i, c := range []struct {
		records []compare.Record
		compare.Options
		want string
	}{
		{[]compare.Record{untouched}, strict, "Pass: the change cannot affect any benchmark; 0 rows decided, 1 untouched, 0 open"},
		{[]compare.Record{untouched, open}, compare.Options{}, "Inconclusive: no time or count was decided"},
		{[]compare.Record{untouched, slow}, compare.Options{}, "Inconclusive: no time or count was decided"},
		{[]compare.Record{untouched, open, same}, compare.Options{}, "Pass: no regression; 1 row decided, 1 untouched, 1 open"},
		{[]compare.Record{named("A", open, true), named("B", same, false)}, compare.Options{}, "Inconclusive: no time or count was decided"},
	} {
		if got := render.Headline(compare.Paired(c.records, c.Options)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%d: %s", i, got)
		}
	}
}

// setOf has a line for each of some results, and at least 10.
func setOf(t *testing.T, results ...string) *benchin.Set {
	var text strings.Builder
	for i := range max(10, len(results)) {
		fmt.Fprintf(&text, "BenchmarkA 1 %s\n", results[i%len(results)])
	}
	s, err := benchin.ReadSet("", strings.NewReader(text.String()))
	testkit.Must(t, err)
	return s
}

func TestSteadyAllocationsAreNoVerdictOnTime(t *testing.T) {
	times := func(factor int) (results []string) {
		for _, ns := range []int{60, 75, 90, 100, 110, 130, 150, 170, 80, 140} {
			results = append(results, fmt.Sprintf("%d ns/op 0 B/op 0 allocs/op", ns*factor))
		}
		return results
	}
	if res := compare.Compare(setOf(t, times(10)...), setOf(t, times(13)...), compare.Options{}); res.Ending != compare.NothingDecided {
		t.Error(render.Headline(res))
	}
}

func TestOneStepOfRoundingNeverGates(t *testing.T) {
	// Each is bytes and allocations, in turn.
	for sides, want := range map[[2]string]compare.Outcome{
		{"4096 9,4096 9,4096 9,4096 10", "4096 10,4096 10,4096 10,4096 9"}: compare.Pass,
		{"4096 9", "4096 10"}: compare.Pass,
		{"7 0", "8 1"}:        compare.Pass,
		{"0 0", "1 0"}:        compare.Pass,
		{"0 0", "1 1"}:        compare.Fail,
		{"4096 9", "4112 10"}: compare.Fail, // the bytes show that it is a whole allocation
		{"4096 9", "4096 11"}: compare.Fail,
		{"8 1", "10 1"}:       compare.Fail,
	} {
		var sets [2]*benchin.Set
		for side, text := range sides {
			var results []string
			for pair := range strings.SplitSeq(text, ",") {
				results = append(results, "100 ns/op "+strings.Replace(pair, " ", " B/op ", 1)+" allocs/op")
			}
			sets[side] = setOf(t, results...)
		}
		if res := compare.Compare(sets[0], sets[1], compare.Options{Rules: compare.Rules{Strict: true}}); res.Outcome != want {
			t.Errorf("%q: %s", sides, render.Headline(res))
		}
	}
}

func TestTheRuntimesOwnAllocationsLeaveNoRowOpen(t *testing.T) {
	for iterations, want := range map[int]compare.Verdict{4: compare.Same, 4000: compare.Unknown} {
		record := counted(100, 40, 0)
		for _, round := range record.Rounds {
			for _, s := range []*benchin.Sample{round.Old, round.New} {
				r := s.Results[0]
				r.Iters, r.Values[0].Unit, r.Values[0].Value = iterations, "B/op", 1e9*r.Values[0].Value
			}
		}
		if r := compare.Paired([]compare.Record{record}, compare.Options{}).Rows[0]; r.Verdict != want {
			t.Errorf("%d iterations: %s", iterations, r.Verdict)
		}
	}
}

func TestABenchmarkThatWasCountedAndHardlyTimedIsOnlyOpen(t *testing.T) {
	hardly := counted(100, 40, 100)
	hardly.Rounds = hardly.Rounds[:1]
	testkit.Has(t, render.Headline(compare.Paired([]compare.Record{hardly, counted(100, 1, 0)}, compare.Options{})), "Pass", "1 open")
}
