package child

import "testing"

func TestExcerptHasNoMarks(t *testing.T) {
	var out Transcript
	_, _ = out.Write([]byte("\x16=== RUN   BenchmarkX\n\x0f    x_test.go:3: it \x1b\x0fbroke\x0e\n"))
	if got := out.Excerpt(); got != "\n=== RUN   BenchmarkX\n    x_test.go:3: it broke" {
		t.Errorf("%q", got)
	}
}
