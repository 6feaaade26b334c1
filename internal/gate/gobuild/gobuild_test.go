package gobuild

import (
	"os"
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

func TestFingerprints(t *testing.T) {
	const source = `package p
		const size = 1
		type fixture struct{}
		func (*fixture) fill() int { return 2 }
		func unrelated() int { return 3 }
		func BenchmarkA(b *testing.B) { new(fixture).fill(); use(size, 4) }`
	path := t.TempDir() + "/p_test.go"
	of := func(text string) Fingerprint {
		testkit.Must(t, os.WriteFile(path, []byte(text), 0o600))
		return readSources([]string{path})["BenchmarkA"]
	}
	for change, matters := range map[[2]string]bool{
		{"1", "5"}: true, {"2", "5"}: true, {"4", "5"}: true, {"3", "5"}: false, {"; use", " // why\n\nuse"}: false, {"size, 4", "\nsize,\n4,\n"}: false,
	} {
		if differs := of(source) != of(strings.Replace(source, change[0], change[1], 1)); differs != matters {
			t.Errorf("%q: changed is %v", change, differs)
		}
	}
}
