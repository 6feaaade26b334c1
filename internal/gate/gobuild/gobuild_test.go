package gobuild

import (
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func FuzzFlags(f *testing.F) {
	f.Add("-tags=a '-ldflags=-s -w'", "-count 3 -own x -args y")
	f.Fuzz(func(t *testing.T, inherited, line string) {
		flags, err := readFlags("/", inherited, strings.Fields(line))
		for _, flag := range slices.Concat(flags.build, flags.run, flags.linkFlags("-w")) {
			if err == nil && !strings.HasPrefix(flag, "-") {
				t.Errorf("%q would be taken for a package", flag)
			}
		}
	})
}

func TestLayouts(t *testing.T) {
	const layouts = 5
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Benchmarks(".", `"reflect"`, `func BenchmarkPlace(b *testing.B) { b.ReportMetric(float64(reflect.ValueOf(report).Pointer()), "address") }`)
	p.Commit()
	b, pairs, err := build(p, request{}, layouts)
	testkit.Must(t, err)
	for side := range Sides {
		addresses := map[int]bool{}
		for layout := range layouts {
			address := int(reported(t, b, pairs[0], side, layout))
			if addresses[address] = true; address%64 != 0 {
				t.Errorf("a function is at %x", address)
			}
		}
		if len(addresses) < layouts-1 {
			t.Errorf("its addresses are %v", addresses)
		}
	}
}
