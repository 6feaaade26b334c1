package ab

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// A project is a git repository in a folder of its own, so that files can be put beside it.
type project struct {
	*testing.T
	dir string
}

// newProject has one layout and two rounds, which is enough for units that are exact.
func newProject(t *testing.T) project {
	p := project{t, filepath.Join(realPath(t.TempDir()), "repo")}
	testkit.Must(t, os.Mkdir(p.dir, 0o755))
	p.git("init", "-b", "main")
	usual := stages
	t.Cleanup(func() { stages = usual })
	for i := range stages {
		stages[i].rounds, stages[i].layouts = 2, 1
	}
	return p
}

func (p project) git(args ...string) {
	p.Helper()
	cmd := exec.Command(testkit.Tool(p.T, "git"), append([]string{"-C", p.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	if out, err := cmd.CombinedOutput(); err != nil {
		p.Fatalf("git %v: %s", args, out)
	}
}

func (p project) path(name string) string { return filepath.Join(p.dir, name) }

func (p project) write(name, text string) {
	testkit.Must(p, os.MkdirAll(filepath.Dir(p.path(name)), 0o755))
	testkit.Must(p, os.WriteFile(p.path(name), []byte(text), 0o644))
}

func (p project) commit() {
	p.git("add", ".")
	p.git("commit", "-m", "base")
}

func (p project) module(dir, name, more string) {
	p.write(filepath.Join(dir, "go.mod"), "module example.com/"+name+"\ngo 1.26\n"+more)
}

// cost writes a package with a constant.
func (p project) cost(dir, value string) {
	p.write(filepath.Join(dir, "cost.go"), "package p\nconst Cost = "+value+"\n")
}

// benchmarks writes a test file, in which report gives a benchmark an exact cost and no time.
func (p project) benchmarks(dir, imports, code string) {
	p.write(filepath.Join(dir, "p_test.go"), `package p
import ("testing"; `+imports+`)
func init() { println("Unit cost assume=exact better=lower") }
func report(b *testing.B, cost int) { b.ReportMetric(float64(cost), "cost"); b.ReportMetric(0, "ns/op") }
`+code)
}

const ownCost = "func BenchmarkCost(b *testing.B) { report(b, Cost) }\n"

// simple commits a module whose benchmark reports its constant, and then doubles that.
func (p project) simple() {
	p.module(".", "m", "")
	p.cost(".", "100")
	p.benchmarks(".", "", ownCost)
	p.commit()
	p.cost(".", "200")
}

func (p project) try(o Options) (*Outcome, error) {
	o.Dir, o.Base, o.Bench, o.Time = cmp.Or(o.Dir, p.dir), "main", cmp.Or(o.Bench, "."), cmp.Or(o.Time, time.Minute)
	o.Log, o.Progress = func(string) {}, func(string, time.Duration) {}
	o.TestFlags = append([]string{"-cpu=1"}, o.TestFlags...)
	return Run(p.Context(), o)
}

// want checks the outcome, and each row: its name, and then its problem or else its verdict.
func (p project) want(o Options, outcome string, rows ...string) *compare.Result {
	p.Helper()
	out, err := p.try(o)
	testkit.Must(p, err)
	var got []string
	for _, r := range out.Rows {
		got = append(got, r.Name+" "+cmp.Or(r.Problem, r.Verdict))
	}
	if out.Outcome != outcome || !slices.Equal(got, rows) {
		p.Fatalf("%s: %s\n%q\n%s", out.Outcome, out.Reason, got, strings.Join(out.Warnings, "\n"))
	}
	return out.Result
}
