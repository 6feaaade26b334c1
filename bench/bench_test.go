package bench_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/bench"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestOwnVariantsBesideBuiltInOnes(t *testing.T) {
	o := bench.Options{Time: time.Second, Workers: []int{1}, Think: []time.Duration{0}, Modes: []string{"goroutine"}, Variants: []string{"casloop", "atomic"}}
	report, err := bench.Run(t.Context(), o, bench.Question{Name: "fetchadd", Variants: counting.Variants})
	testkit.Must(t, err)
	if c := report.Verdicts[0].Cells[0]; len(c.NsPerOp) != 2 || c.NsPerOp["atomic"] <= 0 {
		t.Errorf("%+v", c)
	}
	var saved bytes.Buffer
	_, err = report.WriteTo(&saved)
	testkit.Must(t, err)
	testkit.Has(t, report.String(), "fetchadd", "casloop")
	c, err := bench.Compare(strings.NewReader(saved.String()), &saved, bench.CompareOptions{})
	if testkit.Must(t, err); c.Outcome == "regressed" || c.Rows[0].Delta != 0 || !strings.HasPrefix(c.Rows[0].Name, "Fetchadd/variant=casloop/") {
		t.Errorf("%+v", c)
	}
}

func TestErrors(t *testing.T) {
	variant := func(name string, t bench.Trial) bench.Question {
		return bench.Question{Name: "q", Variants: []bench.Variant{{Name: name, New: func() bench.Trial { return t }}}}
	}
	for want, q := range map[string]bench.Question{
		"no space": variant("a b", withMutex()), "no Loop": variant("a", bench.Trial{}), "want one of spin": {Name: "spun"}, "processes": {Name: "shm"},
		"before More was false": variant("a", bench.Trial{Loop: func(*bench.Worker) {}}),
		"variant a":             variant("a", bench.Trial{Loop: withAtomic().Loop, Check: func(uint64) error { return errors.New("wrong") }}),
	} {
		_, err := bench.Run(t.Context(), bench.Options{}, q)
		testkit.ErrorHas(t, err, strings.Replace(want, "variant a", "q: variant a", 1))
	}
}
