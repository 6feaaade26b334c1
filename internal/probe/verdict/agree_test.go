package verdict_test

import (
	"bytes"
	"fmt"
	"html"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/spinwright/spinwright/internal/probe/asks"
	"github.com/spinwright/spinwright/internal/probe/harness"
	"github.com/spinwright/spinwright/internal/probe/results"
	"github.com/spinwright/spinwright/internal/probe/verdict"
	"github.com/spinwright/spinwright/internal/render"
	pages "github.com/spinwright/spinwright/internal/render/html"
	"github.com/spinwright/spinwright/internal/stats"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
	"github.com/spinwright/spinwright/internal/tune/host"
)

const standard = "ttas+isb"

func oneOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

// randomRuns makes up one machine's runs: effects from none to gross, which may flip
// with the workers or the distance, under any noise, with variants that miss rounds.
func randomRuns(seed uint64) (runs []*results.Run) {
	rng := rand.New(rand.NewPCG(seed, 2))
	d := synthetic.Design{
		Name: "spin", Rounds: oneOf(rng, 5, 8, 15, 40, 80),
		Variants: oneOf(rng, []string{standard, "ttas+loop"}, []string{standard, "ttas+loop", "ttas+none", "tas+isb"},
			[]string{standard, "ttas+loop", "ttas+none", "tas+isb", "tas+loop", "ttas+sb", "cas+isb"}),
		Cells: synthetic.Threads(8, oneOf(rng, []int{2}, []int{1, 2, 8}, []int{1, 2, 8, 32}, []int{32})...),
		Noise: synthetic.Noise{Sigma: oneOf(rng, 0.005, 0.03, 0.1, 0.4), Drift: oneOf(rng, 0, 0.4), Disturbed: oneOf(rng, 0, 0.1), Modes: oneOf(rng, 0, 0, 0.4)},
	}
	size, effects := oneOf(rng, 0, 0.05, 0.15, 1), map[string]float64{}
	d.Truth = func(variant string, c harness.Cell, lineNs float64) float64 {
		key := fmt.Sprint(variant, c.Workers, lineNs > 60)
		if _, ok := effects[key]; !ok {
			effects[key] = oneOf(rng, 0, size*rng.NormFloat64())
		}
		return 100 * math.Exp(effects[key])
	}
	if near := oneOf(rng, -1, 0, 3, 10, 30); near >= 0 {
		d.Line = func(round int) float64 { return map[bool]float64{true: 26, false: 120}[round < near] }
	}
	if skipped := oneOf(rng, 0, 0.3, 0.8); skipped > 0 {
		d.Skip = func(_ string, round int) bool { return round > 0 && rng.Float64() < skipped }
	}
	for range oneOf(rng, 1, 1, 1, 3) {
		tune := table(asks.TuneLock.Name, row{asks.Default, []float64{10, 10}}, row{asks.Candidate, []float64{10, oneOf(rng, 8.0, 10, 12)}})
		tune.Rounds = 12
		run := &results.Run{Machine: host.Machine{Model: host.Model{CPU: "x"}, CPUs: 8}, Questions: []*results.Question{d.Question(rng.Uint64()), tune.Question(seed)}}
		run.Questions[1].Setting = asks.TuneLock.Setting(oneOf(rng, d.Variants[1:]...))
		runs = append(runs, run)
	}
	return runs
}

// An auditor checks that one report agrees with itself.
type auditor struct {
	*testing.T
	*verdict.Report
	v    *verdict.Verdict
	seed uint64
}

func (a auditor) check(ok bool, rule string) {
	a.Helper()
	if !ok {
		var d render.Doc
		d.Report(a.Report)
		a.Fatalf("seed %d: not so: %s\n%s", a.seed, rule, &d)
	}
}

func TestEverythingAgrees(t *testing.T) {
	t.Parallel()
	seen := map[string]int{}
	for seed := range uint64(testkit.Scale(3000)) {
		runs := randomRuns(seed)
		r := verdict.Judge(standard, runs...)
		a := auditor{t, r, r.Verdicts[0], seed}
		for _, answer := range render.Answers(a.v) {
			a.state(answer)
			a.sentence(answer)
			a.againstTheRest(answer)
			seen[string(answer.State)]++
		}
		a.winner()
		a.baseline()
		a.fleet()
		a.screens()
		if seed%10 == 0 {
			a.survivesSaving(runs)
		}
		if seed%50 == 0 {
			a.page()
		}
		if r.Recommendation.Setting != "" {
			seen["recommended"]++
		}
	}
	if len(seen) != 5 {
		t.Errorf("some outcome never came up: %v", seen)
	}
}

// word checks a ratio's word against its interval, and against its cell's stars and times.
func (a auditor) word(r verdict.Ratio, first, second string) {
	const edge = 1 + stats.Margin
	want := stats.Unknown
	switch {
	case r.Lo > edge:
		want = stats.Faster
	case r.Hi < 1/edge:
		want = stats.Slower
	case r.Lo >= 1/edge && r.Hi <= edge:
		want = stats.Same
	}
	a.check(r.Verdict == want && r.Lo <= r.Ratio && r.Ratio <= r.Hi, "a word agrees with its interval")
	a.check(want != stats.Faster || !slices.Contains(r.Of.Best, second), "the slower has no star")
	a.check(want != stats.Slower || !slices.Contains(r.Of.Best, first), "the slower has no star")
	if first == standard || second == standard {
		times := r.Of.Variants[second].NsPerOp / r.Of.Variants[first].NsPerOp
		a.check(math.Abs(times/r.Ratio-1) < 1e-9, "the table's times give the ratio")
	}
}

// state derives the state again, from the published cells alone.
func (a auditor) state(answer render.Answer) {
	var gain [2]float64 // each side's largest
	mayLose := [2]bool{}
	_, brief, _ := strings.Cut(answer.Text, "Met too briefly to judge: ")
	fitting := slices.ContainsFunc(a.v.Cells, func(c *verdict.Cell) bool { return c.Workers > 1 && c.Workers <= c.CPUs })
	for _, c := range a.v.Cells {
		i := slices.IndexFunc(answer.Cells, func(r verdict.Ratio) bool { return r.Cell == c.Name })
		if c.Workers == 1 {
			a.check(i < 0, "a lone worker has no say")
			continue
		}
		r := verdict.Ratio{Hi: math.Inf(1), Verdict: stats.Unknown}
		if i >= 0 {
			r = answer.Cells[i]
			a.word(r, answer.Variants[0], answer.Variants[1])
		}
		a.check(slices.Contains(answer.OpenCells, c.Name) == (r.Verdict == stats.Unknown), "the open cells are the unknown ones")
		switch r.Verdict {
		case stats.Faster:
			gain[0] = max(gain[0], r.Ratio)
		case stats.Slower:
			gain[1] = max(gain[1], 1/r.Ratio)
		}
		if (c.Workers <= c.CPUs || !fitting) && !strings.Contains(brief, c.Name) {
			mayLose[0], mayLose[1] = mayLose[0] || r.Lo < 1/1.05, mayLose[1] || r.Hi > 1.05
		}
	}
	better := 0
	if gain[1] > gain[0] {
		better = 1
	}
	want := verdict.Open
	switch {
	case gain[0] > 0 && gain[1] > 0:
		want = verdict.Depends
	case gain[better] > 0 && !mayLose[better]:
		want = verdict.Settled
	case gain[better] == 0 && !mayLose[0] && !mayLose[1]:
		want = verdict.Equal
	}
	a.check(answer.State == want, "the state follows from the cells: "+string(want))
	a.check((answer.Pick != nil) == (want == verdict.Depends || want == verdict.Settled), "only those two states pick")
	a.check(answer.Pick == nil || slices.Contains(strings.Split(answer.Variants[better], "+"), *answer.Pick), "the pick has the better worst case")
}

func (a auditor) sentence(answer render.Answer) {
	for _, name := range answer.OpenCells {
		a.check(strings.Contains(answer.Text, name), "the sentence names the open cells")
	}
	a.check(strings.HasPrefix(answer.Text, "Open") == !answer.Answered(), "an open answer says so")
	a.check(strings.Contains(answer.Headline, "bout 5%") == (answer.AboutMargin != nil), "so does one on the margin")
	a.check(len(answer.Gains) == 0 || strings.Contains(answer.Headline, "holds"), "a gain names its load")
	a.check(strings.HasPrefix(answer.Text, "It depends") == (answer.State == verdict.Depends), "one that depends says so")
	a.check(answer.State != verdict.Equal || !strings.Contains(answer.Headline, ", by "), "an equal one names no gain")
	if r := answer.Ratio; r != nil {
		figures := fmt.Sprintf("%s (%s to %s) at %s", render.Number(r.Ratio), render.Number(r.Lo), render.Number(r.Hi), r.Cell)
		a.check(strings.Contains(answer.Text, figures) && slices.Contains(answer.Cells, *r), "the sentence has the figures")
	}
}

// refuted lists the variants that an answer picked against.
func (a auditor) refuted() (losers []string) {
	for _, answer := range render.Answers(a.v) {
		for _, variant := range answer.Variants {
			if answer.Pick != nil && !slices.Contains(strings.Split(variant, "+"), *answer.Pick) {
				losers = append(losers, variant)
			}
		}
	}
	return losers
}

func (a auditor) againstTheRest(answer render.Answer) {
	for i, variant := range answer.Variants {
		other := answer.Variants[1-i]
		if slices.Contains(a.refuted(), variant) {
			a.check(a.v.Winner != nil && *a.v.Winner != variant && !slices.Contains(a.v.Tied, variant), "a loser neither wins nor ties")
			if other == standard && answer.Pick != nil {
				setting := strings.Split(asks.TuneLock.Setting(variant), ",")
				a.check(a.Recommendation.Setting != setting[1]+","+setting[0], "a loser is not recommended")
			}
		} else if answer.State == verdict.Equal && text(a.v.Winner) == other {
			a.check(slices.Contains(a.v.Tied, variant), "the winner's equal is tied with it")
		}
	}
	a.check(!answer.Answered() || a.Conclusive(), "an answer is a conclusion")
}

func (a auditor) winner() {
	v := a.v
	for name, loss := range v.WorstLoss {
		unstarred := slices.ContainsFunc(v.Cells, func(c *verdict.Cell) bool {
			return c.Decides && c.Judged() && c.NsPerOp[name] > 0 && !slices.Contains(c.Best, name)
		})
		a.check(!unstarred || loss > stats.Margin, "a variant without a star has a loss")
		a.check(unstarred || loss == 0, "a variant with every star has none")
	}
	if v.Winner != nil {
		a.check(v.Conclusive && !slices.Contains(v.Tied, *v.Winner) && (len(v.Flips) > 0) == (v.WorstLoss[*v.Winner] > 0), "a winner's losses are its flips")
		a.check(slices.ContainsFunc(v.Ranking, func(name string) bool { return v.WorstLoss[name] > 0 }), "there is no winner without a loser")
	}
	noDifference := strings.HasPrefix(render.Reason(v), "no difference")
	a.check(v.Conclusive == (v.Winner != nil || noDifference), "conclusive is a winner or no difference")
	for _, answer := range v.Answers {
		a.check(!noDifference || answer.State == verdict.Equal, "no difference means that every answer is equal")
	}
}

func (a auditor) baseline() {
	if a.v.Baseline == nil {
		a.check(len(a.v.Ranking) == 0, "a judged question has its baseline")
		return
	}
	for _, change := range a.v.Baseline.Changes {
		for _, r := range change.Cells {
			a.word(r, change.Variant, standard)
		}
		a.check(change.Hurts == slices.ContainsFunc(change.Cells, func(r verdict.Ratio) bool { return r.Verdict == stats.Slower }), "it hurts where it is slower")
		for _, answer := range render.Answers(a.v) {
			for _, r := range answer.Cells {
				if answer.Variants == [2]string{change.Variant, standard} {
					a.check(slices.Contains(change.Cells, r), "the baseline has the answer's numbers")
				}
			}
		}
	}
}

func (a auditor) fleet() {
	f := verdict.Fleet([]*verdict.Report{a.Report, a.Report})[0]
	a.check(text(f.Winner) == text(a.v.Winner), "machines that agree give the fleet their winner")
}

func (a auditor) screens() {
	var d render.Doc
	d.Screen(a.Report)
	for width, text := range map[int]string{100: d.String(), 72: render.Mail([]*verdict.Report{a.Report}, false)} {
		lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
		a.check(len(lines) <= 30 && !slices.ContainsFunc(lines, func(l string) bool { return utf8.RuneCountInString(l) > width }), "it fits:\n"+text)
		for _, answer := range render.Answers(a.v) {
			a.check(len(a.v.Ranking) == 0 || strings.Contains(strings.Join(strings.Fields(text), " "), answer.Headline), "it has the answers:\n"+text)
		}
	}
}

// page checks the figures under each plot, which are the ones that it is drawn from.
func (a auditor) page() {
	page, err := pages.Reports([]*verdict.Report{a.Report})
	testkit.Must(a, err)
	page = html.UnescapeString(page)
	for _, answer := range render.Answers(a.v) {
		a.check(strings.Contains(page, answer.Headline), "the page has the answers")
		a.check(len(answer.Cells) == 0 || strings.Contains(page, `<img alt="`+answer.Ratios()), "each has a plot")
		for _, r := range answer.Cells {
			a.check(strings.Contains(page, fmt.Sprintf("%s</td><td>%s</td><td>%s to", r.Cell, render.Number(r.Ratio), render.Number(r.Lo))), "with its ratios")
		}
	}
}

func (a auditor) survivesSaving(runs []*results.Run) {
	var file []byte
	for _, run := range runs {
		file = append(file, run.Bytes()...)
	}
	read, err := results.Read("saved", bytes.NewReader(file))
	testkit.Must(a, err)
	before, err := render.ReportJSON(a.Report)
	testkit.Must(a, err)
	after, err := render.ReportJSON(verdict.Judge(standard, read...))
	a.check(err == nil && before == after, "saved results give the same report")
}
