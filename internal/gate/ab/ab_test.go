package ab

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// The constant Cost is 1 on the base, and 2 in the working tree. Only the first run, which lists the benchmarks, is verbose.
const badBenchmarks = `
func on(side int, bad func(*testing.B)) func(*testing.B) {
	return func(b *testing.B) {
		if Cost == side { bad(b) }
		report(b, 1)
	}
}
func BenchmarkBase(b *testing.B) {
	b.Run("exits", on(1, func(*testing.B) { os.Exit(0) }))
	b.Run("fails", on(1, func(b *testing.B) { b.Fatal("the fixture moved") }))
	b.Run("hangs", on(1, func(*testing.B) { time.Sleep(time.Hour) }))
	b.Run("later", on(1, func(b *testing.B) { if !testing.Verbose() { b.Fatal() } }))
	b.Run("panics", on(1, func(*testing.B) { panic("boom") }))
	b.Run("skips", on(1, func(b *testing.B) { b.Skip() }))
	b.Run("well", on(0, nil))
}
func BenchmarkName(b *testing.B) { b.Run(fmt.Sprint(time.Now().UnixNano()), on(0, nil)) }
func BenchmarkNow(b *testing.B) {
	b.Run("hangs", on(2, func(*testing.B) { time.Sleep(time.Hour) }))
	b.Run("later", on(2, func(b *testing.B) { if !testing.Verbose() { panic("boom") } }))
	b.Run("skips", on(2, func(b *testing.B) { b.Skip() }))
}
func BenchmarkSized(b *testing.B) {
	for _, size := range []string{"10", "9", "9/odd (one)"} { b.Run(size, on(0, nil)) }
	b.Run(fmt.Sprint("v", Cost), on(0, nil))
}
`

func TestSlowBadBenchmarksCostTheOthersNothing(t *testing.T) {
	testkit.Slow(t)
	p := newProject(t)
	p.module(".", "m", "")
	p.cost(".", "1")
	p.benchmarks(".", `"fmt"; "os"; "time"`, badBenchmarks)
	p.commit()
	p.cost(".", "2")
	res := p.want(Options{Time: 12 * time.Second}, compare.Broken,
		"Base/exits broken-on-base", "Base/fails broken-on-base", "Base/hangs too-slow", "Base/later broken-on-base", "Base/panics broken-on-base",
		"Base/skips skipped", "Base/well same", "Name unstable-name", "Now/hangs broken", "Now/later broken", "Now/skips skipped",
		"Sized/9 same", "Sized/9/odd_(one) same", "Sized/10 same", "Sized/v1 removed", "Sized/v2 added")
	testkit.Has(t, res.Reason, "the change breaks Now/hangs, Now/later", "4 broken on the base", "2 skipped on one side", "1 removed")
	testkit.Has(t, strings.Join(res.Warnings, ""), "the fixture moved", "panic: boom")

	o, err := compare.NewOptions(nil, []string{"Now"}, false)
	testkit.Must(t, err)
	rows := []string{"Base/fails broken-on-base", "Base/well same", "Now/later broken"}
	res = p.want(Options{Bench: "Base/fails|Base/well|Now/later", Compare: o}, compare.Pass, rows...)
	testkit.Has(t, res.Reason, "up to 0.0%")
	o.Strict = true
	p.want(Options{Bench: "Base/fails|Base/well|Now/later", Compare: o}, compare.Inconclusive, rows...)
}

func TestUntimedWorkBoundsTheIterations(t *testing.T) {
	p := newProject(t)
	p.module(".", "m", "")
	p.benchmarks(".", `"time"`, `
		func BenchmarkFresh(b *testing.B) {
			for range b.N { time.Sleep(2 * time.Millisecond) }
			b.ReportMetric(1, "ns/op") // as if the timer had been stopped
		}
		func BenchmarkHeavy(b *testing.B) { time.Sleep(300 * time.Millisecond); report(b, 1) }`)
	p.commit()
	out, err := p.try(Options{Time: 5 * time.Second, TestFlags: []string{"-count", "8"}})
	testkit.Must(t, err)
	for line := range strings.Lines(string(out.New)) {
		var iterations int
		if _, err := fmt.Sscanf(line, "BenchmarkFresh %d", &iterations); err == nil && iterations > 200 {
			t.Fatal(line)
		}
	}
	if testkit.Has(t, out.Reason, "1 too slow for --time: Heavy"); out.Rows[0].NewSamples < 2 {
		t.Errorf("%+v", out.Rows[0])
	}
}

func TestFlags(t *testing.T) {
	p := newProject(t)
	p.module(".", "m", "")
	p.write("tagged.go", "//go:build extra\npackage p\nvar linked string")
	p.benchmarks(".", `"flag"; "os"`, `var size, loud = flag.Int("size", 0, ""), flag.Bool("loud", false, "")
		func BenchmarkOther(b *testing.B) { b.Fatal() }
		func BenchmarkFlags(b *testing.B) {
			if *size != 7 || !*loud || !testing.Short() || linked != "a b" || flag.Arg(0) != "last" || os.Getenv("WRAPPED") == "" || b.N != 1 && b.N != 3 {
				b.Fatal(os.Args, linked)
			}
			report(b, 1)
		}`)
	p.commit()
	p.Setenv("GOFLAGS", "-tags=extra")
	flags := append(strings.Fields("-loud -short -size 7 -run ^$ -count 3 -v -json -vet off -bench Flags -benchtime=3x -memprofile mem.out"),
		"-ldflags", "all=-X 'example.com/m.linked=a b'", "-exec", "env WRAPPED=1", "-args", "last")
	if r := p.want(Options{TestFlags: flags}, compare.Pass, "Flags same").Rows[0]; r.NewSamples != 3 || !exists(p.path("mem.out")) {
		t.Errorf("%d samples, or no profile", r.NewSamples)
	}
	_, err := p.try(Options{TestFlags: []string{"-nonsense"}})
	testkit.ErrorHas(t, err, "not defined: -nonsense")
}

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

// The benchmark reports the address of a function.
func TestLayouts(t *testing.T) {
	usual := stages
	p := newProject(t)
	for i := range stages {
		stages[i] = usual[0]
	}
	p.module(".", "m", "")
	p.benchmarks(".", `"reflect"`, `func BenchmarkPlace(b *testing.B) { b.ReportMetric(float64(reflect.ValueOf(report).Pointer()), "address") }`)
	p.commit()
	out, err := p.try(Options{TestFlags: []string{"-benchtime=1x"}})
	testkit.Must(t, err)
	addresses := func(results []byte) (all []int) {
		for line := range strings.Lines(string(results)) {
			if fields := strings.Fields(line); fields[len(fields)-1] == "address" {
				address, _ := strconv.ParseFloat(fields[len(fields)-2], 64)
				all = append(all, int(address))
			}
		}
		return all
	}
	old, control := addresses(out.Old), addresses(out.Control)
	if control[0] == old[1] || !slices.Contains(old, control[0]) {
		t.Errorf("the control is at %x, and the base at %x", control, old)
	}
	for _, side := range [][]int{old, addresses(out.New)} {
		slices.Sort(side)
		if len(slices.Compact(side)) < stages[0].layouts-1 || slices.ContainsFunc(side, func(address int) bool { return address%64 != 0 }) {
			t.Errorf("the addresses are %x", side)
		}
	}
}

func TestExplain(t *testing.T) {
	p := newProject(t)
	p.module(".", "m", "")
	p.cost(".", "1")
	p.benchmarks(".", `"crypto/sha256"; "strings"`, `var sink string
		func steady() { sink = strings.Repeat("x", 100); sha256.Sum256(make([]byte, 1000)) }
		func planted() { for range 10 * (Cost - 1) { sink = strings.Repeat("y", 100); sha256.Sum256(make([]byte, 1000)) } }
		func BenchmarkWork(b *testing.B) { for range b.N { steady(); planted() }; report(b, Cost) }`)
	p.commit()
	p.cost(".", "2")
	res := p.want(Options{Explain: true, Time: 4 * time.Second, TestFlags: []string{"-benchmem", "-count=3"}}, compare.Fail, "Work regressed", "Work regressed", "Work regressed")
	for _, r := range res.Rows {
		if len(r.Growth) == 0 || r.Growth[0].Function != "example.com/m.planted" || r.Growth[0].Callee == "" {
			t.Errorf("%s: %+v %q", r.Unit, r.Growth, res.Warnings)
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
	of := func(text string) fingerprint {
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

func FuzzCensus(f *testing.F) {
	testkit.MinimiseBriefly(f)
	f.Add(frame + "=== RUN   BenchmarkA\n" + frame + "=== RUN   BenchmarkA/b\nBenchmarkA/b-2 \t 1\t 5 ns/op\n" + frame + "--- FAIL: BenchmarkA\n" + frame + "FAIL\n")
	f.Fuzz(func(t *testing.T, text string) {
		r := &roll{census: census{}, began: map[string]time.Time{}, setUp: map[string]time.Duration{}, onStart: func(string) {}}
		_, _ = r.Write([]byte(text))
		for name, s := range r.census {
			if s.fate == ran && !strings.HasPrefix(s.results[0], name) {
				t.Errorf("%q has the result %q", name, s.results[0])
			}
		}
	})
}

func TestSettleCommand(t *testing.T) {
	dir := realPath(t.TempDir())
	e := &experiment{Options: Options{Dir: dir, Base: "origin/main", GateFlags: []string{"--threshold", "3%"}, TestFlags: []string{"-tags", "it's"}}}
	b := &benchmark{pkg: &testPackage{sides: [trees]*build{work: {dir: dir + "/codec"}}}, name: "BenchmarkA/$(x)", seen: [trees]*sighting{{}, {}}}
	if got, want := e.settleCommand([]*benchmark{b}, nil), `probe ab --base origin/main ./codec --bench '^BenchmarkA$/^\$\(x\)$' --time 30s --threshold 3% -- -tags 'it'\''s'`; got != want {
		t.Error(got)
	}
}
