package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func git(t *testing.T, args ...string) {
	out, err := exec.Command(testkit.Tool(t, "git"), append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %s", args, out)
	}
}

// The benchmarks report a cost that they read from their own folder, so the test does not depend on timing.
const fakeBenchmarks = `package p

import ("math/rand/v2"; "os"; "strconv"; "testing")

func BenchmarkCost(b *testing.B) {
	for _, name := range []string{"a+b (1)", "steady-2"} {
		b.Run(name, func(b *testing.B) {
			text, err := os.ReadFile("cost")
			if err != nil {
				b.Fatal(err)
			}
			cost, _ := strconv.ParseFloat(string(text), 64)
			if name == "steady-2" {
				cost = 100
			}
			b.ReportMetric(cost+rand.Float64(), "ns/op")
		})
	}
}
`

func addPackage(t *testing.T, dir, cost string) {
	write(t, filepath.Join(dir, "p_test.go"), fakeBenchmarks)
	write(t, filepath.Join(dir, "cost"), cost)
}

func checkEmpty(t *testing.T, scratch string) {
	if left, _ := filepath.Glob(filepath.Join(scratch, "*")); len(left) > 0 {
		t.Errorf("these were left behind: %v", left)
	}
}

func TestSlowAB(t *testing.T) {
	testkit.Slow(t)
	repo, scratch := t.TempDir(), t.TempDir()
	t.Chdir(repo)
	git(t, "init", "-b", "main")
	write(t, "sub/go.mod", "module example.com/m\ngo 1.22\n")
	write(t, ".gitattributes", "cost export-ignore\n")
	addPackage(t, "sub/kept", "100")
	git(t, "add", ".")
	git(t, "commit", "-m", "base")
	git(t, "branch", "work")
	addPackage(t, "sub/kept", "500") // main has moved on, and must not be what is measured
	git(t, "commit", "-am", "later")
	git(t, "checkout", "work")
	git(t, "commit", "--allow-empty", "-m", "work")
	write(t, "sub/kept/cost", "1")
	git(t, "stash")
	addPackage(t, "sub/kept", "120")
	addPackage(t, "sub/new", "100")
	checkUnchanged := fixture.Unchanged(t, repo)

	t.Chdir("sub")
	t.Setenv("TMPDIR", scratch)
	output := t.TempDir()
	res := decode[render.Comparison](t, probe(t, "ab --base main ./kept ./new --format json --time 10m --measure time --output "+output+" -- -benchtime 1x -cpu 2", exitFailed).stdout)
	var got []string
	for _, r := range res.Rows {
		got = append(got, fmt.Sprint(r.Package, " ", r.Name, " ", r.Verdict))
	}
	testkit.Has(t, strings.Join(got, "\n"), "m/kept Cost/a+b_(1)-2 regressed", "m/kept Cost/steady-2-2 same", "m/new Cost/steady-2-2 added")
	probe(t, "compare "+filepath.Join(output, "old.txt")+" "+filepath.Join(output, "new.txt"), exitFailed)

	testkit.Has(t, probe(t, "ab --base main ./kept --time 20ms", exitInconclusive).stderr, " --time")
	testkit.Has(t, probe(t, "ab --base nowhere", exitUsage).stderr, `no commit "nowhere"`)
	testkit.Has(t, probe(t, "ab --base main -- -fuzz X", exitUsage).stderr, "-fuzz does not go with this command")
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	testkit.Has(t, probeWith(ctx, "", "ab", "--base", "main").stderr, "interrupted")

	checkUnchanged()
	checkEmpty(t, scratch)
	testkit.Must(t, os.Remove("kept/cost"))
	testkit.Has(t, probe(t, "ab --base main ./kept", exitUsage).stderr, "example.com/m/kept failed")

	t.Chdir(t.TempDir())
	git(t, "clone", "--depth", "1", "--no-single-branch", "file://"+filepath.ToSlash(repo), ".")
	testkit.Has(t, probe(t, "ab --base origin/main", exitUsage).stderr, "shallow", "git fetch --unshallow")
}

// pullRequest returns a repository whose last commit doubles one benchmark of three, and enters it.
func pullRequest(t *testing.T, settings string) fixture.Project {
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Cost("hot", "100")
	p.Benchmarks("hot", "", `func BenchmarkCost(b *testing.B) { b.Run("@all<b>$(id)", func(b *testing.B) { report(b, Cost) }) }
		func BenchmarkSteady(b *testing.B) { report(b, 1) }`)
	p.Benchmarks("cold", "", "func BenchmarkCold(b *testing.B) { report(b, 1) }")
	p.Write(".probe.toml", settings)
	p.Commit()
	p.Git("checkout", "-b", "work")
	p.Cost("hot", "200")
	p.Commit()
	t.Chdir(p.Dir)
	return p
}

const quickly = "base = 'main'\nmeasure = 'time'\ntest-flags = ['-benchtime=1x', '-cpu=1']\n"

func TestSlowShards(t *testing.T) {
	testkit.Slow(t)
	pullRequest(t, quickly)
	probe(t, "ab --shard 1/4 --output out/1 --strict", exitFine)
	probe(t, "ab --shard 2/4 --output out/2 --strict", exitFailed)
	probe(t, "ab --shard 3/4 --output out/2 --strict --seed 5", exitFine)
	testkit.Has(t, probe(t, "ab --merge out/1 out/2", exitUsage).stderr, "shard 4 of 4 is missing")
	testkit.Has(t, probe(t, "ab --shard 4/4 --output out/4 --strict", exitFine).stdout, "no benchmark")
	testkit.Has(t, probe(t, "ab --merge out/1 out/2 out/4", exitFailed).stdout, "1 of 2 rows regressed; 2 rows decided, 1 untouched, 0 open")
	probe(t, "ab --merge out/1 out/2 out/4 --ignore Cost", exitFine)
	git(t, "commit", "--allow-empty", "-m", "later")
	probe(t, "ab --shard 4/4 --output out/4 --strict", exitFine)
	testkit.Has(t, probe(t, "ab --merge out/1 out/2 out/4", exitUsage).stderr, "another commit")
}

func TestSlowSettings(t *testing.T) {
	testkit.Slow(t)
	p := pullRequest(t, quickly)
	p.Write(".probe.toml", quickly+"threshold = ['Cost=150%', 'Gone=1%']\npackages = './hot'\nseed = 5\n")
	t.Chdir("cold")
	testkit.Has(t, probe(t, "ab", exitFine).stdout, "loosens the gate, in .probe.toml: packages, threshold", `"Gone=1%" matches no row`, "--seed 5", "2 rows decided")
	probe(t, "ab --threshold 5%", exitFailed)
}

func TestBadSettingsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"treshold = '5%'": `no setting "treshold"`, "threshold = '5'": "want a percentage", "time = 'soon'": "time: ", "bench = ['a', 'b']": "one value", "measure = 'mass'": "want one of",
	} {
		path := write(t, filepath.Join(t.TempDir(), "gate.toml"), text)
		testkit.Has(t, probe(t, "ab --base main --config "+path, exitUsage).stderr, "gate.toml", want)
	}
	testkit.Has(t, probe(t, "ab --base main --config nowhere.toml", exitUsage).stderr, "nowhere.toml")
}
