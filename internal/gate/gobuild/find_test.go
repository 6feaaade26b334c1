package gobuild

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// withLibrary commits a module whose benchmark reports the constant of another, in lib, and then doubles that.
func withLibrary(p fixture.Project, goMod string) {
	p.Module("app", "app", goMod)
	p.Benchmarks("app", `lib "example.com/lib"`, "func BenchmarkCost(b *testing.B) { report(b, lib.Cost) }")
	p.Module("lib", "lib", "")
	p.Cost("lib", "100")
	p.Commit()
	p.Cost("lib", "200")
}

func replacing(path string) string {
	return fmt.Sprintf("require example.com/lib v0.0.0\nreplace example.com/lib => %q\n", path)
}

// A request is what a user would give probe ab.
type request struct {
	Dir                 string
	Packages, TestFlags []string
}

// build links a project's base and its working tree.
func build(p fixture.Project, r request, layouts int) (*Builder, []*Pair, error) {
	b, err := Open(p.Context(), cmp.Or(r.Dir, p.Dir), ".", r.TestFlags)
	testkit.Must(p, err)
	p.Cleanup(b.Close)
	base, err := checkout.MergeBase(p.Context(), b.Dir, "main")
	testkit.Must(p, err)
	exported, err := base.Export(p.Context(), b.Scratch())
	testkit.Must(p, err)
	if r.Packages == nil {
		r.Packages = []string{"./..."}
	}
	before, _, errBefore := b.Find(p.Context(), exported, r.Packages)
	after, _, errAfter := b.Find(p.Context(), base.Working(), r.Packages)
	pairs := Match(before, after)
	_, err = b.Link(p.Context(), pairs)
	return b, pairs, errors.Join(errBefore, errAfter, err, b.AddLayouts(p.Context(), pairs, layouts))
}

// reported runs a binary, and returns the last value that it prints.
func reported(t *testing.T, b *Builder, pair *Pair, side, layout int) float64 {
	var out strings.Builder
	testkit.Must(t, errors.Join(pair.Sides[side].Err, b.Run(t.Context(), pair, Launch{Side: side, Layout: layout, Flags: []string{"-test.bench=.", "-test.benchtime=1x"}}, &out)))
	number := regexp.MustCompile(`([\d.]+) \w+\nPASS`).FindStringSubmatch(out.String())
	if number == nil {
		t.Fatal(&out)
	}
	value, err := strconv.ParseFloat(number[1], 64)
	testkit.Must(t, err)
	return value
}

// In each, the working tree costs twice what the base does. A base that was built from the wrong tree would not.
var repositories = map[string]func(fixture.Project) request{
	"GOWORK names a tracked file": func(p fixture.Project) request {
		p.Write("go.work", "go 1.26\nuse ./app\nuse ./lib\n")
		withLibrary(p, "")
		p.Setenv("GOWORK", p.Path("go.work"))
		return request{Packages: []string{"example.com/app"}}
	},
	"an ignored workspace": func(p fixture.Project) request {
		p.Write(".gitignore", "go.work\n")
		p.Write("go.work", "go 1.26\nuse ./app\nuse ./lib\n")
		withLibrary(p, "")
		return request{}
	},
	"a workspace above the repository": func(p fixture.Project) request {
		p.Write("../go.work", "go 1.26\nuse ./repo/app\nuse ./repo/lib\n")
		withLibrary(p, "")
		return request{Dir: p.Path("app")}
	},
	"an absolute replace": func(p fixture.Project) request {
		withLibrary(p, replacing(p.Path("lib")))
		return request{}
	},
	"a replace that leaves and comes back": func(p fixture.Project) request {
		withLibrary(p, replacing("../../repo/lib"))
		return request{Packages: []string{"./app"}}
	},
	"a replace that leaves": func(p fixture.Project) request {
		p.Module("../lib", "lib", "")
		p.Cost("../lib", "1")
		p.Module(".", "m", replacing("../lib"))
		p.Cost(".", "100")
		p.Benchmarks(".", `lib "example.com/lib"`, "func BenchmarkCost(b *testing.B) { report(b, Cost*lib.Cost) }")
		p.Commit()
		p.Cost(".", "200")
		return request{}
	},
	"a modfile in GOFLAGS": func(p fixture.Project) request {
		p.Write("app/other.mod", "module example.com/app\ngo 1.26\n"+replacing(p.Path("lib")))
		withLibrary(p, "")
		p.Setenv("GOFLAGS", "-count=1 '-modfile="+p.Path("app/other.mod")+"'")
		return request{Dir: p.Path("app")}
	},
	"an overlay": func(p fixture.Project) request {
		p.Write("overlay.json", `{"Replace": {"extra.go": "extra.txt"}}`)
		p.Write("extra.txt", "package p\nconst Cost = 100")
		p.Module(".", "m", "")
		p.Benchmarks(".", "", fixture.OwnCost)
		p.Commit()
		p.Write("extra.txt", "package p\nconst Cost = 200")
		return request{TestFlags: []string{"-overlay", "overlay.json"}}
	},
	"a hook in a linked worktree": func(p fixture.Project) request {
		p.Simple()
		p.Git("worktree", "add", "../linked")
		p.Cost("../linked/sub", "1")
		p.Cost("../linked", "200")
		p.Cost(".", "100")
		p.Setenv("GIT_DIR", p.Path(".git"))
		p.Setenv("GIT_INDEX_FILE", ".git/index")
		p.Setenv("GIT_WORK_TREE", p.Dir)
		return request{Dir: p.Path("../linked/sub"), Packages: []string{".."}}
	},
	"ignored data, a link, and a temporary folder inside": func(p fixture.Project) request {
		p.Write(".gitignore", "data\ntmp\n")
		p.Write("data/corpus", "x")
		p.Write("tmp/other", "")
		p.Write("cost", "x")
		testkit.Must(p, os.Symlink(p.Path("cost"), p.Path("link")))
		p.Module(".", "m", "")
		p.Benchmarks(".", `"os"`, `func size(name string) int { data, _ := os.ReadFile(name); return len(data) }
			func BenchmarkCost(b *testing.B) { report(b, 1/size("data/corpus")*size("link")) }`)
		p.Commit()
		p.Write("cost", "xx")
		p.Setenv("TMPDIR", p.Path("tmp"))
		return request{}
	},
}

func TestSlowRepositoriesAsTheyAre(t *testing.T) {
	testkit.Slow(t)
	for name, make := range repositories {
		t.Run(name, func(t *testing.T) {
			p := fixture.NewProject(t)
			b, pairs, err := build(p, make(p), 1)
			testkit.Must(t, err)
			if before, after := reported(t, b, pairs[0], Old, 0), reported(t, b, pairs[0], New, 0); after != 2*before {
				t.Errorf("the cost went from %v to %v", before, after)
			}
		})
	}
}

// A workspace member outside the repository can lead back into it, and is not ours to edit.
func TestWrongTreeIsRefused(t *testing.T) {
	p := fixture.NewProject(t)
	p.Module("../outside", "outside", replacing("../repo/lib"))
	p.Write("../go.work", "go 1.26\nuse ./repo/app\nuse ./outside\n")
	withLibrary(p, "")
	_, _, err := build(p, request{Dir: p.Path("app")}, 1)
	testkit.ErrorHas(t, err, "the base would take example.com/lib from the working tree")
}
