package settings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

const example = "base = 'origin/main'\r\nthreshold = ['5%', 'Disk=20%'] # why\r\nstrict = true\r\nseed = 7\r\n"

func TestParse(t *testing.T) {
	s, err := parse(strings.NewReader("\ufeff" + example))
	if got := fmt.Sprint(s, err); got != "map[base:[origin/main] seed:[7] strict:[true] threshold:[5% Disk=20%]] <nil>" {
		t.Error(got)
	}
	for text, want := range map[string]string{"threshold = 0.05": "threshold must be", "[ab]\nx = 1": "ab must be", "a = 1\ntime = 2m": "line 2", strings.Repeat(" ", 2<<20): "limit"} {
		_, err := parse(strings.NewReader(text))
		testkit.ErrorHas(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(example)
	f.Fuzz(func(t *testing.T, text string) {
		if s, err := parse(strings.NewReader(text)); err == nil && s.Loosens(s, nil) != nil {
			t.Error("it loosens itself")
		}
	})
}

func TestLoosens(t *testing.T) {
	rows := []*compare.Row{{Name: "Disk-2", Unit: compare.Time, Verdict: compare.Untouched}}
	for _, c := range [][3]string{
		{"", "threshold = '10%'", "threshold"}, {"", "threshold = '3%'", ""}, {"threshold = ':allocs/op=0%'", "", "threshold"},
		{"threshold = ['D=2%', 'Disk=9%']", "threshold = ['Disk=9%', 'D=2%']", ""}, {"threshold = ['Disk=9%', 'D=2%']", "threshold = ['D=2%', 'Disk=9%']", "threshold"},
		{"ignore = 'A'", "ignore = ['B', 'A']", "ignore"}, {"ignore = 'A'", "", ""},
		{"strict = true", "", "strict"}, {"", "strict = false", ""}, {"", "bench = 'A'\ntime = '5s'", "bench time"}, {"bench = 'A'", "time = '5m'", ""},
		{"", "measure = 'time'", "measure"}, {"", "packages = ['./a']", "packages"}, {"packages = ['./a']", "packages = ['./a', './b']", ""}, {"packages = ['./a']", "", ""},
		{"", "test-flags = ['-benchmem']", ""}, {"", "test-flags = ['-skip=A']", "test-flags"}, {"test-flags = ['-benchmem']", "", "test-flags"},
	} {
		before, _ := parse(strings.NewReader(c[0]))
		after, _ := parse(strings.NewReader(c[1]))
		if got := strings.Join(after.Loosens(before, rows), " "); got != c[2] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}
