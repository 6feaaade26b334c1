package verdict_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
)

// A row is a variant's true time with 1, 2, 4… workers.
type row struct {
	name  string
	times []float64
}

var quiet = synthetic.Noise{Sigma: 0.015, Drift: 0.3, Disturbed: 0.04}

// table designs a quiet question on 8 CPUs.
func table(name string, rows ...row) synthetic.Design {
	d := synthetic.Design{Name: name, Rounds: 40, Noise: quiet}
	for _, r := range rows {
		d.Variants = append(d.Variants, r.name)
	}
	for i := range rows[0].times {
		d.Cells = append(d.Cells, synthetic.Threads(8, 1<<i)...)
	}
	d.Truth = func(variant string, c harness.Cell, _ float64) float64 {
		return rows[slices.Index(d.Variants, variant)].times[int(math.Log2(float64(c.Workers)))]
	}
	return d
}

func judge(q *results.Question) *verdict.Verdict { return verdict.Question(q, host.Machine{}, "") }

func report(baseline string, questions ...*results.Question) *verdict.Report {
	return verdict.Judge(baseline, &results.Run{Questions: questions})
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}

// wantAnswer checks an answer's state and pick, as "settled pause", and parts of its sentence.
func wantAnswer(t *testing.T, a render.Answer, want string, parts ...string) {
	t.Helper()
	if got := strings.TrimSpace(fmt.Sprint(a.State, " ", text(a.Pick))); got != want {
		t.Errorf("%s: got %s, want %s: %s", a.ID, got, want, a.Text)
	}
	testkit.Has(t, a.Text, parts...)
}

func TestFindsTenPercentAndInventsNothing(t *testing.T) {
	level, slower := []float64{10, 50, 200}, []float64{11, 55, 220}
	for seed := range uint64(testkit.Scale(200)) {
		v := judge(table("q", row{"a", slower}, row{"b", level}, row{"c", slower}).Question(seed))
		if text(v.Winner) != "b" || len(v.Tied) != 0 {
			t.Fatalf("seed %d: %s", seed, render.Reason(v))
		}
		v = judge(table("q", row{"a", level}, row{"b", level}, row{"c", level}).Question(seed))
		if v.Winner != nil || !v.Conclusive || len(v.Tied) != 3 || !strings.HasPrefix(render.Reason(v), "no difference") {
			t.Fatalf("seed %d, no true difference: %s", seed, render.Reason(v))
		}
	}
}

func TestNoiseIsNeverCalledNoDifference(t *testing.T) {
	for seed := range uint64(testkit.Scale(200)) {
		d := table("spin", row{"ttas+pause", []float64{10, 30}}, row{"ttas+loop", []float64{10, 10}})
		d.Rounds, d.Noise = 8, synthetic.Noise{Sigma: 0.6}
		r := report("ttas+pause", d.Question(seed))
		v := r.Verdicts[0]
		if a := render.Answers(v)[0]; a.State == verdict.Equal || text(a.Pick) == "pause" || strings.Contains(render.Reason(v), "no difference") ||
			v.Baseline.Changes[0].Cells[1].Verdict == stats.Same || a.State == verdict.Open && (r.Conclusive() || a.SettleSeconds <= 0) {
			t.Fatalf("seed %d, a slowdown of 3 times: %s %s", seed, render.Reason(v), a.Text)
		}
	}
}

func TestADifferenceMustExceedTheControls(t *testing.T) {
	q := table("q", row{"a", []float64{10}}, row{"b", []float64{11}}).Question(1)
	for i := range q.Cells[0].Series[2].Samples {
		q.Cells[0].Series[2].Samples[i].NsPerOp *= 1.2
	}
	if v := judge(q); v.Conclusive || !v.Cells[0].ControlDiffers {
		t.Error(render.Reason(v))
	}
}

func TestALoneWorkerDecidesNothingAmongSpinlocks(t *testing.T) {
	v := judge(table("spin", row{"ttas+pause", []float64{12, 20}}, row{"ttas+loop", []float64{10, 20}}).Question(1))
	if wantAnswer(t, render.Answers(v)[0], "equal"); v.Winner != nil {
		t.Error(render.Reason(v))
	}
	v = judge(table("spin", row{"ttas+pause", []float64{12}}, row{"ttas+loop", []float64{10}}).Question(1))
	wantAnswer(t, render.Answers(v)[0], "open", "no cell had workers that contend")
}

// ISB wins at low concurrency and collapses at high, as it did for PostgreSQL.
func spinTable(seed uint64) *results.Question {
	return table("spin",
		row{"ttas+isb", []float64{10, 80, 800}}, row{"ttas+loop", []float64{10, 100, 200}}, row{"ttas+sb", []float64{10, 70, 700}},
		row{"tas+isb", []float64{10, 300, 2000}}, row{"tas+loop", []float64{10, 400, 2000}}).Question(seed)
}

func TestWorstCaseWins(t *testing.T) {
	q := spinTable(1)
	for i := range q.Cells[2].Series[1].Samples {
		q.Cells[2].Series[1].Samples[i].Fairness = 0.2
	}
	v := report("ttas+isb", q).Verdicts[0]
	if text(v.Winner) != "ttas+loop" || len(v.Flips) != 1 || len(v.Answers) != 2 {
		t.Fatalf("%+v", v)
	}
	testkit.Has(t, render.Reason(v)+render.Footnotes(v)[0], "starves workers at 4 threads", "at 2 threads")
	wantAnswer(t, render.Answers(v)[0], "depends loop", "flips between 2 and 4 workers", "Under TAS the answer reverses: ISB, by 3", "SB beats ISB by 1")
	wantAnswer(t, render.Answers(v)[1], "settled ttas")
	change := v.Baseline.Changes[0]
	if r := change.Cells[2]; !change.Hurts || math.Abs(change.WorstLoss-0.2) > 0.02 || r.Lo > 4 || r.Hi < 4 || r.Samples != 40 || r.Verdict != "faster" {
		t.Errorf("%+v", change)
	}
}

// nearAndFar has PAUSE 35% faster in the first rounds, in which the cores share a cache.
func nearAndFar(nearRounds int) *results.Question {
	return synthetic.Design{
		Name: "spin", Variants: []string{"ttas+pause", "ttas+loop"}, Cells: synthetic.Threads(2, 1, 2), Rounds: 400, Noise: synthetic.Typical,
		Line: func(round int) float64 { return map[bool]float64{true: 26, false: 120}[round < nearRounds] },
		Truth: func(variant string, _ harness.Cell, lineNs float64) float64 {
			if variant == "ttas+loop" && lineNs > 0 && lineNs < 60 {
				return 27
			}
			return 20
		},
	}.Question(3)
}

func TestEachDistanceIsACell(t *testing.T) {
	v := judge(nearAndFar(100))
	wantAnswer(t, render.Answers(v)[0], "settled pause", "PAUSE, by 3", "% on near CPUs: ahead with empty holds, the only load tried.")
	if len(v.Cells) != 3 || math.Abs(v.Cells[1].LineNs-26) > 1 || math.Abs(v.Cells[2].LineNs-120) > 4 || v.Cells[1].Variants["ttas+loop"].Samples != 100 {
		t.Errorf("%v", v.Cells)
	}
	a := render.Answers(judge(nearAndFar(4)))[0]
	if wantAnswer(t, a, "equal", "Unclear on near CPUs", "Met too briefly to judge: 2 threads, line 2"); len(a.OpenCells) != 1 {
		t.Errorf("open cells: %v", a.OpenCells)
	}
	if v := judge(nearAndFar(1)); len(v.Cells) != 2 {
		t.Errorf("one stray reading made a cell: %v", v.Cells)
	}
}

func TestACrowdedCellThatIsNotResolvedIsNamedAndDecidesNothing(t *testing.T) {
	d := table("pgspin", row{"ttas+pause", []float64{10, 10}}, row{"ttas+loop", []float64{10, 12}})
	q := d.Question(1)
	d.Cells, d.Rounds, d.Noise = synthetic.Threads(8, 64), 7, synthetic.Noise{Sigma: 0.8}
	d.Truth = func(string, harness.Cell, float64) float64 { return 100 }
	for seed := range uint64(20) {
		q.Cells = append(q.Cells[:2], d.Question(seed).Cells[0], &results.Cell{Cell: synthetic.Threads(8, 128)[0]})
		v := judge(q)
		if wantAnswer(t, render.Answers(v)[0], "settled pause", "Not resolved at 64 threads; 128 threads."); text(v.Winner) != "ttas+pause" {
			t.Errorf("seed %d: %s", seed, render.Reason(v))
		}
		testkit.Has(t, render.Reason(v)+render.CellNote(v.Cells[3]), "too few samples at 128 threads", "no sample")
	}
}

func TestNoWinnerWithoutEvidence(t *testing.T) {
	for want, spoil := range map[string]func(*results.Cell){
		"emulated":       func(*results.Cell) {},
		"one usable CPU": func(c *results.Cell) { c.CPUs = 1 },
		"too few": func(c *results.Cell) {
			for _, s := range c.Series {
				s.Samples = s.Samples[:5]
			}
		},
	} {
		q := spinTable(1)
		for _, c := range q.Cells {
			spoil(c)
		}
		r := verdict.Judge("", &results.Run{Machine: host.Machine{Emulated: want == "emulated"}, Questions: []*results.Question{q}})
		v := r.Verdicts[0]
		if testkit.Has(t, render.Reason(v), want); v.Winner != nil || r.Conclusive() || len(v.Cells[2].Best) > 0 {
			t.Errorf("%s: %+v", want, v)
		}
	}
}

func TestAVariantWithTooFewSamplesCannotWin(t *testing.T) {
	d := table("q", row{"a", []float64{10}}, row{"b", []float64{20}}, row{"lucky", []float64{5}})
	d.Skip = func(variant string, round int) bool { return variant == "lucky" && round >= 5 }
	if v := judge(d.Question(1)); text(v.Winner) != "a" || !slices.Equal(v.Open, []string{"lucky"}) {
		t.Error(render.Reason(v))
	}
}

func TestReferenceCannotWin(t *testing.T) {
	q := table("q", row{"a", []float64{10}}, row{"b", []float64{20}}, row{"ceiling", []float64{1}}).Question(1)
	q.References = []string{"ceiling"}
	if v := judge(q); text(v.Winner) != "a" {
		t.Error(render.Reason(v))
	}
}

func TestAWaitFreeAddStarvesNobody(t *testing.T) {
	level := []float64{10, 10}
	q := table("fetchadd", row{"intrinsic", level}, row{"xadd", level}, row{"casloop", level}, row{"u64sim", level}).Question(1)
	for _, s := range q.Cells[1].Series[:3] {
		for i := range s.Samples {
			s.Samples[i].Fairness = 0.5
		}
	}
	if v := verdict.Question(q, host.Machine{Model: host.Model{Arch: "amd64"}}, ""); !slices.Equal(v.Cells[1].Starving, []string{"casloop"}) {
		t.Errorf("starving: %v", v.Cells[1].Starving)
	}
}

func TestSaysWhyAVariantWins(t *testing.T) {
	q := table("pgspin", row{"ttas+pause", []float64{10, 20}}, row{"ttas+none", []float64{10, 10}}).Question(1)
	q.DelayNs = map[string]float64{"pause": 20, "none": 1}
	for i, did := range []harness.Sample{{Polls: 0.5, Sleeps: 1e-6, Busy: 2}, {Polls: 0.1, Sleeps: 2e-5, Busy: 1.1}} {
		for j := range q.Cells[1].Series[i].Samples {
			s := &q.Cells[1].Series[i].Samples[j]
			s.Polls, s.Sleeps, s.Busy = did.Polls, did.Sleeps, did.Busy
		}
	}
	testkit.Has(t, render.Answers(judge(q))[0].Why, "1.00 ns against 20.0", "100 polls against 500", "20.0 sleeps against 1.00", "1.10 CPUs are busy against 2.00", "sleep sooner")
}

func TestEachKindOfCoreGetsAVerdict(t *testing.T) {
	q := table("q", row{"a", []float64{10, 20}}, row{"b", []float64{20, 10}}).Question(1)
	q.Cells[0].Core, q.Cells[1].Core = "fast", "slow"
	vs := report("", q).Verdicts
	if len(vs) != 2 || text(vs[0].Winner) != "a" || text(vs[1].Winner) != "b" || render.Title(vs[1]) != "q on slow cores" {
		t.Errorf("%+v", vs)
	}
}

// repeats pools runs in which the plain loop takes so many times as long as PAUSE.
func repeats(rounds int, factors ...float64) render.Answer {
	var runs []*results.Run
	for seed, factor := range factors {
		d := table("spin", row{"ttas+pause", []float64{10, 10}}, row{"ttas+loop", []float64{10, 10 * factor}})
		d.Rounds, d.Noise = rounds, synthetic.Typical
		runs = append(runs, &results.Run{Questions: []*results.Question{d.Question(uint64(seed))}})
	}
	return render.Answers(verdict.Judge("", runs...).Verdicts[0])[0]
}

func TestRepeatsArePooled(t *testing.T) {
	wantAnswer(t, repeats(12, 1.15), "open")
	wantAnswer(t, repeats(12, slices.Repeat([]float64{1.15}, 20)...), "settled pause")
	wantAnswer(t, repeats(300, 1.3, 1.5), "settled pause")
	// Each of these runs is sure of itself. Only the variance between them leaves it open.
	wantAnswer(t, repeats(300, 1.5, 0.85, 1.3, 1.2), "open")
	wantAnswer(t, repeats(300, 1.12, 0.9, 1.1, 0.9), "open")
}

func tuned(cpu, setting string, candidate ...float64) *verdict.Report {
	tune := table(asks.TuneLock.Name, row{asks.Default, []float64{10, 10}}, row{asks.Candidate, candidate}).Question(2)
	tune.Setting = setting
	return verdict.Judge("", &results.Run{Machine: host.Machine{Model: host.Model{CPU: cpu}}, Questions: []*results.Question{spinTable(1), tune}})
}

func TestRecommendsOnlyWhatAFreshMeasurementConfirms(t *testing.T) {
	const good, lost = "delay=loop,acquire=ttas", "delay=loop,acquire=tas"
	helps, mixed, level := tuned("x", good, 10, 8), tuned("y", good, 13, 5), tuned("x", good, 10, 10)
	if helps.Recommendation.Setting != "acquire=ttas,delay=loop" {
		t.Errorf("%+v", helps.Recommendation)
	}
	unconfirmed := report("", table("wal", row{"spinlock:8", []float64{20}}, row{"table:64", []float64{10}}).Question(1))
	for _, r := range []*verdict.Report{mixed, level, tuned("x", lost, 10, 8), unconfirmed} {
		if r.Recommendation.Setting != "" {
			t.Errorf("%+v", r.Recommendation)
		}
	}
	entries := verdict.Entries([]*verdict.Report{helps, mixed, unconfirmed})
	if got := fmt.Sprint(len(entries), entries[0].Settings, entries[1].Settings); got != "2 map[acquire:ttas delay:loop] map[acquire: delay:]" {
		t.Error(got)
	}
	for _, reports := range [][]*verdict.Report{{helps, level}, {level, helps}, {helps, level, helps}} {
		if got := verdict.Entries(reports); len(got) != 1 || got[0].Settings["delay"] != "" {
			t.Errorf("machines that disagree gave %v", got)
		}
	}
}

func TestFleetTakesTheLeastWorstLoss(t *testing.T) {
	machine := func(emulated bool, a, b, c float64, own string) *verdict.Report {
		q := table("q", row{"a", []float64{a}}, row{"b", []float64{b}}, row{"c", []float64{c}}, row{own, []float64{10}}).Question(1)
		return verdict.Judge("", &results.Run{Machine: host.Machine{Emulated: emulated}, Questions: []*results.Question{q}})
	}
	f := verdict.Fleet([]*verdict.Report{machine(false, 10, 12, 30, "pause"), machine(false, 30, 12, 10, "isb"), machine(true, 10, 900, 10, "isb")})[0]
	if testkit.Has(t, render.FleetReason(f), "no conclusion from machine 3"); text(f.Winner) != "b" || len(f.WorstLoss) != 3 {
		t.Errorf("%+v", f)
	}
}

// loads judges two threads at some holds and think times. The plain loop takes so many times as long as PAUSE.
func loads(noise float64, factors map[[2]time.Duration]float64) render.Answer {
	d := synthetic.Design{Name: "spin", Variants: []string{"ttas+pause", "ttas+loop"}, Rounds: 60, Noise: synthetic.Noise{Sigma: noise}}
	for _, load := range slices.SortedFunc(maps.Keys(factors), func(a, b [2]time.Duration) int { return slices.Compare(a[:], b[:]) }) {
		d.Cells = append(d.Cells, harness.Cell{Mode: harness.Thread, Workers: 2, CPUs: 2, Hold: load[0], Think: load[1]})
	}
	d.Truth = func(variant string, c harness.Cell, _ float64) float64 {
		if variant == "ttas+loop" {
			return 100 * factors[[2]time.Duration{c.Hold, c.Think}]
		}
		return 100
	}
	return render.Answers(judge(d.Question(1)))[0]
}

func TestAHeadlineCarriesItsConditions(t *testing.T) {
	for want, factors := range map[string]map[[2]time.Duration]float64{
		"PAUSE, by 20%: ahead only with empty holds, and equal with holds of 50 ns and 200 ns between.": {{0, 0}: 1.2, {50, 200}: 1},
		"PAUSE, by 20%: ahead only with empty holds.":                                                   {{0, 0}: 1.2, {25, 0}: 1, {50, 200}: 1},
		"PAUSE, by up to 20%: ahead up to holds of about 50 ns with no work between, and equal beyond.": {{0, 0}: 1.2, {50, 0}: 1.1, {100, 0}: 1, {50, 200}: 1},
		"PAUSE, by up to 30%: ahead up to holds of about 100 ns, and equal beyond.":                     {{0, 0}: 1.3, {100, 0}: 1.1, {200, 0}: 1, {400, 0}: 1},
		"PAUSE, by up to 30%: ahead with holds of about 100 ns to 200 ns, and equal beyond.":            {{0, 0}: 1, {100, 0}: 1.3, {200, 0}: 1.2, {400, 0}: 1},
		"PAUSE, by up to 30%: ahead with holds of up to 1.6 µs, the longest tried.":                     {{0, 0}: 1.3, {1600, 0}: 1.1},
		"A plain loop, by 4.0 times: ahead with holds of 100 ns and 1 µs between, the only load tried.": {{100, 1000}: 0.25},
		"It depends: PAUSE, by 30%, only with empty holds; a plain loop, by 25%, with holds of 400 ns.": {{0, 0}: 1.3, {400, 0}: 0.8},
		"Equal, within 5%, with holds of up to 50 ns.":                                                  {{0, 0}: 1, {50, 200}: 1},
	} {
		if got := loads(0.001, factors).Headline; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestAGapOnTheMarginIsAnAnswer(t *testing.T) {
	if a := loads(0.03, map[[2]time.Duration]float64{{0, 0}: 1.05}); !a.Answered() || a.SettleSeconds > 0 || !strings.HasPrefix(a.Headline, "PAUSE, by about 5% (+") {
		t.Error(a.Text)
	}
	if a := loads(0.2, map[[2]time.Duration]float64{{0, 0}: 1.05}); a.Answered() {
		t.Error(a.Text)
	}
}

func TestLengths(t *testing.T) {
	for loopCosts, want := range map[float64]string{1: "equal", 1.2: "settled isb"} {
		d := synthetic.Design{Name: asks.Lengths, Variants: synthetic.ArmLengths(), Cells: synthetic.Threads(8, 8), Rounds: 40, Noise: quiet}
		d.Truth = func(variant string, _ harness.Cell, _ float64) float64 {
			kind, n := asks.Length(variant)
			return map[bool]float64{true: loopCosts, false: 1}[kind == "loop"] * (100 + 20*math.Abs(math.Log2(float64(max(n, 1))/16)))
		}
		q := d.Question(1)
		q.DelayNs = map[string]float64{"isb:16": 198}
		answers := render.Answers(judge(q))
		wantAnswer(t, answers[0], "settled isb:16", "About 200 ns (16 ISBs): beats 1 ISB by ", "never shown to lose")
		wantAnswer(t, answers[1], want)
	}
}
