package try

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/synthetic"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// An effect is what a swap does to one benchmark's time, and by how much its samples vary.
type effect struct{ ratio, noise float64 }

func raced(o compare.Options, effects ...effect) *compare.Result {
	var records []compare.Record
	for i, e := range effects {
		var times []float64
		for layout := range 12 {
			times = append(times, 100*e.ratio*(1+e.noise*float64(layout%2*2-1)))
		}
		records = append(records, synthetic.Record(fmt.Sprint("B", i), times...))
		records[i].RunsChange = true
	}
	return compare.Paired(records, o)
}

func TestInterpret(t *testing.T) {
	gain, level, loss := effect{0.5, 0.01}, effect{1, 0.01}, effect{1.2, 0.01}
	vague, likelyLoss := effect{1, 0.2}, effect{1.15, 0.1}
	for _, c := range []struct {
		effects []effect
		strict  bool
		verdict compare.Verdict
		reason  string
	}{
		{[]effect{level, {0.8, 0.01}, gain}, false, compare.Improved, "B2 is 2.00 times as fast (1.98 to 2.02)"},
		{[]effect{gain, loss}, false, compare.Regressed, "B1 is 0.83 times"},
		{[]effect{gain, likelyLoss}, false, compare.Unknown, "may be a loss"},
		{[]effect{gain, vague}, false, compare.Improved, "B0"},
		{[]effect{gain, vague}, true, compare.Unknown, "--strict"},
		{[]effect{level, {0.98, 0.001}}, false, compare.Same, "no benchmark gains over 5%; at best, B1"},
		{[]effect{level, vague}, false, compare.Unknown, "may or may not be a gain"},
		{[]effect{{0.927, 0.048}}, false, compare.Unknown, "B0 is 1.08 times as fast (1.02 to 1.14), which may or may not"},
		{[]effect{{0.952, 0.02}}, false, compare.Unknown, "a gain of 5% was not shown, and one of 10% is ruled out"},
		{[]effect{level, likelyLoss}, false, compare.Same, "no benchmark gains"},
		{nil, false, compare.Unknown, "no benchmark could be compared"},
	} {
		if f := interpret(raced(compare.Options{Rules: compare.Rules{Strict: c.strict}}, c.effects...), false); f.Verdict != c.verdict || !strings.Contains(render.Finding(f), c.reason) {
			t.Errorf("%v: %s, %s", c, f.Verdict, render.Finding(f))
		}
	}
}

func TestTally(t *testing.T) {
	events := newTally(func(string) {})
	for _, piece := range []string{
		`{"Action":"pass","Package":"a","Test":"TestA/sub"}` + "\n" + `{"Action":"pass","Pack`, `age":"a","Test":"TestA"}` + "\nnot JSON\n",
		`{"Action":"output","Package":"a","Test":"TestB/sub","Output":"wrong\n"}
		{"Action":"fail","Package":"a","Test":"TestB/sub"}
		{"Action":"fail","Package":"a","Test":"TestB"}
		{"Action":"fail","Package":"a"}
		{"Action":"output","Package":"b","Test":"TestC","Output":"panic: test timed out after 2m0s\n"}
		{"Action":"output","Package":"b","Output":"FAIL\n"}
		{"Action":"fail","Package":"b"}` + "\n",
	} {
		_, err := events.Write([]byte(piece))
		testkit.Must(t, err)
	}
	if got := strings.Join(render.Notices(events.failures()), "|"); events.passed != 1 || got != "a TestB/sub failed:\nwrong|the tests of b did not end in time; give more --time" {
		t.Errorf("%d passed; %q", events.passed, got)
	}
}
