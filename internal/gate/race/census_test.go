package race

import (
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func FuzzCensus(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(child.Frame + "=== RUN   BenchmarkA\n" + child.Frame + "=== RUN   BenchmarkA/b\nBenchmarkA/b-2 \t 1\t 5 ns/op\n" + child.Frame + "--- FAIL: BenchmarkA\n" + child.Frame + "FAIL\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := newRoll(census{})
		r.onStart = func(string) {}
		_, _ = r.Write([]byte(text))
		for name, s := range r.census {
			if s.Fate == Ran && !strings.HasPrefix(prefix+s.Results[0], name) {
				t.Errorf("%q has the result %q", name, s.Results[0])
			}
		}
	})
}
