package ab

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/gate/gobuild"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/race"
	"github.com/spinwright/spinwright/internal/gate/shard"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// try has one layout and two rounds, which is enough for units that are exact.
func try(p fixture.Project, o Options) (*shard.Run, error) {
	o.Dir, o.Base, o.Bench, o.Time = cmp.Or(o.Dir, p.Dir), "main", cmp.Or(o.Bench, "."), cmp.Or(o.Time, time.Minute)
	o.Measure = cmp.Or(o.Measure, Time)
	o.Step, o.Progress = func(notice.Notice) {}, func(string, time.Duration) {}
	o.Stages, o.TestFlags = []race.Stage{{Rounds: 2, Layouts: 1}}, append([]string{"-cpu=1"}, o.TestFlags...)
	return Run(p.Context(), o)
}

// want checks the outcome, and each row: its name, and then its problem or else its verdict.
func want(p fixture.Project, o Options, outcome compare.Outcome, rows ...string) render.Comparison {
	p.Helper()
	run, err := try(p, o)
	testkit.Must(p, err)
	out := run.Judge(o.Compare)
	var got []string
	for _, r := range out.Rows {
		got = append(got, r.Name+" "+cmp.Or(string(r.Problem), string(r.Verdict)))
	}
	res := render.WordComparison(out)
	if out.Outcome != outcome || !slices.Equal(got, rows) {
		p.Fatalf("%s: %s\n%q\n%s", res.Outcome, res.Reason, got, strings.Join(res.Warnings, "\n"))
	}
	return res
}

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
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Cost(".", "1")
	p.Benchmarks(".", `"fmt"; "os"; "time"`, badBenchmarks)
	p.Commit()
	p.Cost(".", "2")
	res := want(p, Options{Time: 12 * time.Second}, compare.Broken,
		"Base/exits broken-on-base", "Base/fails broken-on-base", "Base/hangs too-slow", "Base/later broken-on-base", "Base/panics broken-on-base",
		"Base/skips skipped", "Base/well same", "Name unstable-name", "Now/hangs broken", "Now/later broken", "Now/skips skipped",
		"Sized/9 same", "Sized/9/odd_(one) same", "Sized/10 same", "Sized/v1 removed", "Sized/v2 added")
	testkit.Has(t, res.Reason, "the change breaks Now/hangs, Now/later", "4 broken on the base", "2 skipped on one side", "1 removed")
	testkit.Has(t, strings.Join(res.Warnings, ""), "the fixture moved", "panic: boom")

	o, err := compare.Rules{Ignore: []string{"Now"}}.Parse()
	testkit.Must(t, err)
	rows := []string{"Base/fails broken-on-base", "Base/well same", "Now/later broken"}
	res = want(p, Options{Bench: "Base/fails|Base/well|Now/later", Compare: o}, compare.Pass, rows...)
	testkit.Has(t, res.Reason, "up to 0.0%")
	o.Strict = true
	want(p, Options{Bench: "Base/fails|Base/well|Now/later", Compare: o}, compare.Inconclusive, rows...)
}

func TestUntimedWorkBoundsTheIterations(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Benchmarks(".", `"time"`, `
		func BenchmarkFresh(b *testing.B) {
			for range b.N { time.Sleep(2 * time.Millisecond) }
			b.ReportMetric(1, "ns/op") // as if the timer had been stopped
		}
		func BenchmarkHeavy(b *testing.B) { time.Sleep(time.Second); report(b, 1) }`)
	p.Commit()
	p.Cost(".", "1")
	// The six rounds that can be judged would take Heavy 12 s on any machine.
	run, err := try(p, Options{Time: 11 * time.Second, TestFlags: []string{"-count", "8"}})
	testkit.Must(t, err)
	fresh := run.Records[0].Rounds
	if testkit.Has(t, render.Why(run.Judge(compare.Options{})), "1 too slow for --time: Heavy"); len(fresh) < 2 || fresh[1].New.Iterations() > 200 {
		t.Errorf("%+v", fresh)
	}
}

func TestFlags(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Write("tagged.go", "//go:build extra\npackage p\nvar linked string")
	p.Benchmarks(".", `"flag"; "os"`, `var size, loud = flag.Int("size", 0, ""), flag.Bool("loud", false, "")
		func BenchmarkOther(b *testing.B) { b.Fatal() }
		func BenchmarkFlags(b *testing.B) {
			if *size != 7 || !*loud || !testing.Short() || linked != "a b" || flag.Arg(0) != "last" || os.Getenv("WRAPPED") == "" || b.N != 1 && b.N != 3 {
				b.Fatal(os.Args, linked)
			}
			report(b, 1)
		}`)
	p.Commit()
	p.Cost(".", "1")
	p.Setenv("GOFLAGS", "-tags=extra")
	flags := append(strings.Fields("-loud -short -size 7 -run ^$ -count 3 -v -json -vet off -bench Flags -benchtime=3x -memprofile mem.out"),
		"-ldflags", "all=-X 'example.com/m.linked=a b'", "-exec", "env WRAPPED=1", "-args", "last")
	if r := want(p, Options{TestFlags: flags}, compare.Pass, "Flags same").Rows[0]; r.NewSamples != 3 || !paths.Exists(p.Path("mem.out")) {
		t.Errorf("%d samples, or no profile", r.NewSamples)
	}
	_, err := try(p, Options{TestFlags: []string{"-nonsense"}})
	testkit.ErrorHas(t, err, "not defined: -nonsense")
}

func TestExplain(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Cost(".", "1")
	p.Benchmarks(".", `"crypto/sha256"; "strings"`, `var sink string
		func steady() { sink = strings.Repeat("x", 100); sha256.Sum256(make([]byte, 1000)) }
		func planted() { for range 10 * (Cost - 1) { sink = strings.Repeat("y", 100); sha256.Sum256(make([]byte, 1000)) } }
		func BenchmarkWork(b *testing.B) { for range b.N { steady(); planted() }; report(b, Cost) }`)
	p.Commit()
	p.Cost(".", "2")
	res := want(p, Options{Explain: true, Time: 4 * time.Second, TestFlags: []string{"-benchmem", "-count=3"}}, compare.Fail, "Work regressed", "Work regressed", "Work regressed")
	for _, r := range res.Rows {
		if len(r.Growth) == 0 || r.Growth[0].Function != "example.com/m.planted" || r.Growth[0].Callee == "" || r.Growth[0].Position != "p_test.go:7" {
			t.Errorf("%s: %+v %q", r.Unit, r.Growth, res.Warnings)
		}
	}
}

func TestAnotherModuleIsMentioned(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module("inner", "inner", "")
	p.Benchmarks("inner", "", "func BenchmarkInner(b *testing.B) { report(b, 1) }")
	p.Simple()
	testkit.Has(t, strings.Join(want(p, Options{}, compare.Fail, "Cost regressed").Warnings, ""), "name ./inner/...")
	want(p, Options{Packages: []string{"./...", "./inner/..."}}, compare.Fail, "Inner untouched", "Cost regressed")
}

func TestIgnoredSourceIsNotLent(t *testing.T) {
	p := fixture.NewProject(t)
	p.Write(".gitignore", "cost.go\n")
	p.Simple()
	testkit.Has(t, strings.Join(want(p, Options{}, compare.Inconclusive, "Cost broken-on-base").Warnings, ""), "undefined: Cost", "git ignores, such as cost.go")
}

func TestSettleCommand(t *testing.T) {
	dir := paths.Real(t.TempDir())
	o := Options{Dir: dir, Base: "origin/main", GateFlags: []string{"--threshold", "3%"}, TestFlags: []string{"-tags", "it's"}}
	binaries := race.Binaries{Pairs: gobuild.Match(nil, []*gobuild.Package{{Dir: dir + "/codec"}})}
	b := new(race.Benchmark)
	b.Name, b.Trouble = "A/$(x)", &compare.Trouble{Problem: compare.TooSlow, SeemsSlower: true}
	benchmarks := []*race.Benchmark{b}
	got := render.CommandLine(o.settleCommand(binaries, benchmarks, race.Judge(benchmarks, o.Compare)))
	if got != `probe ab --base origin/main ./codec --bench '^BenchmarkA$/^\$\(x\)$' --time 30s --threshold 3% -- -tags 'it'\''s'` {
		t.Error(got)
	}
}

func TestAFailureInTheFirstRunMustRepeat(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Cost(".", "1")
	p.Benchmarks(".", `"os"`, fmt.Sprintf(`func BenchmarkOnce(b *testing.B) {
		if Cost == 2 && os.Mkdir(%q, 0o700) == nil { panic("by chance") }
		report(b, 1)
	}`, p.Path("../crashed")))
	p.Commit()
	p.Cost(".", "2")
	testkit.Has(t, strings.Join(want(p, Options{}, compare.Pass, "Once same").Warnings, ""), "failed on the new side, and passed when it was run again", "by chance")
}

func TestStartUpIsReported(t *testing.T) {
	p := fixture.NewProject(t)
	p.Simple()
	p.Write("table.go", "package p\nimport \"time\"\nfunc init() { time.Sleep(100 * time.Millisecond) }")
	testkit.Has(t, strings.Join(want(p, Options{}, compare.Fail, "Cost regressed").Warnings, ""), "to the start-up of example.com/m")
}

func TestSlowASuiteTooLargeToListGetsAVerdict(t *testing.T) {
	testkit.Slow(t)
	p := fixture.NewProject(t)
	p.Simple()
	many := "package p\nimport (\"testing\"; \"time\")\n"
	for i := range 100 {
		many += fmt.Sprintf("func BenchmarkA%d(b *testing.B) { time.Sleep(100 * time.Millisecond) }\n", i)
	}
	p.Write("a_test.go", many)
	p.Git("add", "a_test.go")
	p.Git("commit", "-m", "more")
	run, err := try(p, Options{Time: 4 * time.Second})
	testkit.Must(t, err)
	if res := run.Judge(compare.Options{}); res.Outcome != compare.Fail || len(res.Rows) != 101 || len(res.Where(compare.Has(compare.TooSlow))) < 80 {
		t.Error(len(res.Rows), render.Why(res))
	}
}
