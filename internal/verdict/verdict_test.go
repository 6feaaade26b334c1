package verdict

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/spinwright/spinwright/internal/harness"
	"github.com/spinwright/spinwright/internal/host"
	"github.com/spinwright/spinwright/internal/results"
	"github.com/spinwright/spinwright/internal/testkit"
)

// A row is a variant's true time in each cell.
type row struct {
	name  string
	times []float64
}

// synthetic has 2% noise, drift of 30% that all share, and a disturbed sample in every 25.
func synthetic(seed uint64, name string, rows ...row) *results.Question {
	rng, q := rand.New(rand.NewPCG(seed, 1)), &results.Question{Name: name}
	rows = append(rows, row{rows[0].name + results.ControlSuffix, rows[0].times})
	for cell := range rows[0].times {
		c := &results.Cell{Cell: harness.Cell{Mode: harness.Thread, Workers: 1 << cell, CPUs: 8}}
		for _, r := range rows {
			s := &results.Series{Variant: r.name}
			for round := range 30 {
				ns := r.times[cell] * (1 + 0.3*math.Sin(float64(round)/5)) * (1 + 0.02*rng.NormFloat64())
				if rng.IntN(25) == 0 {
					ns *= 3
				}
				s.Samples = append(s.Samples, harness.Sample{NsPerOp: ns, Fairness: 0.9})
			}
			c.Series = append(c.Series, s)
		}
		q.Cells = append(q.Cells, c)
	}
	return q
}

func winner(v *Verdict) string {
	if v.Winner == nil {
		return ""
	}
	return *v.Winner
}

func TestFindsTenPercentAndInventsNothing(t *testing.T) {
	level, slower := []float64{10, 50, 200}, []float64{11, 55, 220}
	for seed := range uint64(testkit.Scale(200)) {
		v := Question(synthetic(seed, "q", row{"a", slower}, row{"b", level}, row{"c", slower}), false)
		if winner(v) != "b" || len(v.Tied) != 0 {
			t.Fatalf("seed %d: %s", seed, v.Reason)
		}
		v = Question(synthetic(seed, "q", row{"a", level}, row{"b", level}, row{"c", level}), false)
		if v.Winner != nil || !v.Conclusive || len(v.Tied) != 3 || slices.ContainsFunc(v.Cells, func(c *Cell) bool { return c.ControlDiffers || len(c.Best) != 3 }) {
			t.Fatalf("seed %d, no true difference: %s", seed, v.Reason)
		}
	}
}

func TestADifferenceMustExceedTheControls(t *testing.T) {
	q := synthetic(1, "q", row{"a", []float64{10}}, row{"b", []float64{11}})
	for i := range q.Cells[0].Series[2].Samples {
		q.Cells[0].Series[2].Samples[i].NsPerOp *= 1.2
	}
	if v := Question(q, false); v.Winner != nil || !v.Cells[0].ControlDiffers {
		t.Error(v.Reason)
	}
}

// ISB wins at low concurrency and collapses at high, as it did for PostgreSQL.
func spinTable(seed uint64) *results.Question {
	return synthetic(seed, "spin",
		row{"ttas+isb", []float64{10, 80, 800}}, row{"ttas+loop", []float64{10, 100, 200}},
		row{"tas+isb", []float64{10, 300, 2000}}, row{"tas+loop", []float64{10, 300, 2000}})
}

func TestWorstCaseWins(t *testing.T) {
	q := spinTable(1)
	for i := range q.Cells[2].Series[1].Samples {
		q.Cells[2].Series[1].Samples[i].Fairness = 0.2
	}
	v := Judge(&results.Run{Questions: []*results.Question{q}}, "ttas+isb").Verdicts[0]
	if winner(v) != "ttas+loop" || len(v.Flips) != 1 || len(v.Answers) != 2 {
		t.Fatalf("%+v", v)
	}
	testkit.Has(t, v.Reason+v.Flips[0], "starves workers at 4 threads", "at 2 threads")
	testkit.Has(t, v.Answers[0].Answer+v.Answers[1].Answer, "favours a plain loop over ISB", "TTAS: tas+loop takes")
	change := v.Baseline.Changes[0]
	if r := change.Cells[2]; !change.Hurts || math.Abs(change.WorstLoss-0.2) > 0.02 || r.Lo > 4.05 || r.Hi < 3.95 || r.Samples != 30 || r.Verdict != "faster" {
		t.Errorf("%+v", change)
	}
	if losers := ClearLosers(q, q.Cells[1]); !slices.Contains(losers, "tas+isb") || slices.Contains(losers, "ttas+isb") {
		t.Errorf("losers: %v", losers)
	}
}

func TestNoWinnerWithoutEvidence(t *testing.T) {
	for want, spoil := range map[string]func(*results.Cell){
		"emulated":       func(*results.Cell) {},
		"one usable CPU": func(c *results.Cell) { c.CPUs = 1 },
		"too few":        func(c *results.Cell) { c.Series[1].Samples = c.Series[1].Samples[:5] },
	} {
		q := spinTable(1)
		for _, c := range q.Cells {
			spoil(c)
		}
		v := Question(q, want == "emulated")
		if testkit.Has(t, v.Reason, want); v.Winner != nil || v.Conclusive || len(v.Cells[2].Best) > 0 {
			t.Errorf("%s: %+v", want, v)
		}
	}
}

func TestReferenceCannotWin(t *testing.T) {
	q := synthetic(1, "q", row{"a", []float64{10}}, row{"b", []float64{20}}, row{"ceiling", []float64{1}})
	if q.References = []string{"ceiling"}; winner(Question(q, false)) != "a" {
		t.Error(Question(q, false).Reason)
	}
}

func TestEachKindOfCoreGetsAVerdict(t *testing.T) {
	q := synthetic(1, "q", row{"a", []float64{10, 20}}, row{"b", []float64{20, 10}})
	q.Cells[0].Core, q.Cells[1].Core = "fast", "slow"
	vs := Judge(&results.Run{Questions: []*results.Question{q}}, "").Verdicts
	if len(vs) != 2 || winner(vs[0]) != "a" || winner(vs[1]) != "b" || vs[1].Title() != "q on slow cores" {
		t.Errorf("%+v", vs)
	}
}

func tuned(cpu string, candidate ...float64) *Report {
	tune := synthetic(2, results.Tune, row{results.TuneDefault, []float64{10, 10}}, row{results.TuneCandidate, candidate})
	tune.Setting = "delay=loop,acquire=cas"
	return Judge(&results.Run{Machine: host.Machine{Model: host.Model{CPU: cpu}}, Questions: []*results.Question{spinTable(1), tune}}, "")
}

func TestRecommendsOnlyWhatHelpsTheLock(t *testing.T) {
	helps, mixed, level := tuned("x", 10, 8), tuned("y", 13, 5), tuned("x", 10, 10)
	if helps.Recommendation.Setting != "acquire=cas,delay=loop" || mixed.Recommendation.Setting != "" || level.Recommendation.Setting != "" {
		t.Errorf("%+v\n%+v\n%+v", helps.Recommendation, mixed.Recommendation, level.Recommendation)
	}
	if got := fmt.Sprint(Entries([]*Report{helps, mixed})); got != "[{{ x } map[acquire:cas delay:loop]} {{ y } map[acquire: delay:]}]" {
		t.Error(got)
	}
	if got := Entries([]*Report{helps, level}); len(got) != 1 || got[0].Settings["delay"] != "" {
		t.Errorf("runs that disagree gave %v", got)
	}
}

func TestFleetTakesTheLeastWorstLoss(t *testing.T) {
	machine := func(emulated bool, a, b, c float64, own string) *Report {
		q := synthetic(1, "q", row{"a", []float64{a}}, row{"b", []float64{b}}, row{"c", []float64{c}}, row{own, []float64{10}})
		return Judge(&results.Run{Machine: host.Machine{Emulated: emulated}, Questions: []*results.Question{q}}, "")
	}
	f := Fleet([]*Report{machine(false, 10, 12, 30, "pause"), machine(false, 30, 12, 10, "isb"), machine(true, 10, 900, 10, "isb")})[0]
	if f.Winner == nil || *f.Winner != "b" || len(f.WorstLoss) != 3 {
		t.Errorf("%+v", f)
	}
}
