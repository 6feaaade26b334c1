package ab

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/gate/compare"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// withLibrary commits a module whose benchmark reports the constant of another, in lib, and then doubles that.
func (p project) withLibrary(goMod string) {
	p.module("app", "app", goMod)
	p.benchmarks("app", `lib "example.com/lib"`, "func BenchmarkCost(b *testing.B) { report(b, lib.Cost) }")
	p.module("lib", "lib", "")
	p.cost("lib", "100")
	p.commit()
	p.cost("lib", "200")
}

func replacing(path string) string {
	return fmt.Sprintf("require example.com/lib v0.0.0\nreplace example.com/lib => %q\n", path)
}

// In each, the working tree costs twice what the base does. A base that was built from the wrong tree would not.
var repositories = map[string]func(project) Options{
	"GOWORK names a tracked file": func(p project) Options {
		p.write("go.work", "go 1.26\nuse ./app\nuse ./lib\n")
		p.withLibrary("")
		p.Setenv("GOWORK", p.path("go.work"))
		return Options{Packages: []string{"example.com/app"}}
	},
	"an ignored workspace": func(p project) Options {
		p.write(".gitignore", "go.work\n")
		p.write("go.work", "go 1.26\nuse ./app\nuse ./lib\n")
		p.withLibrary("")
		return Options{}
	},
	"a workspace above the repository": func(p project) Options {
		p.write("../go.work", "go 1.26\nuse ./repo/app\nuse ./repo/lib\n")
		p.withLibrary("")
		return Options{Dir: p.path("app")}
	},
	"an absolute replace": func(p project) Options {
		p.withLibrary(replacing(p.path("lib")))
		return Options{}
	},
	"a replace that leaves and comes back": func(p project) Options {
		p.withLibrary(replacing("../../repo/lib"))
		return Options{Packages: []string{"./app"}}
	},
	"a replace that leaves": func(p project) Options {
		p.module("../lib", "lib", "")
		p.cost("../lib", "1")
		p.module(".", "m", replacing("../lib"))
		p.cost(".", "100")
		p.benchmarks(".", `lib "example.com/lib"`, "func BenchmarkCost(b *testing.B) { report(b, Cost*lib.Cost) }")
		p.commit()
		p.cost(".", "200")
		return Options{}
	},
	"a modfile in GOFLAGS": func(p project) Options {
		p.write("app/other.mod", "module example.com/app\ngo 1.26\n"+replacing(p.path("lib")))
		p.withLibrary("")
		p.Setenv("GOFLAGS", "-count=1 '-modfile="+p.path("app/other.mod")+"'")
		return Options{Dir: p.path("app")}
	},
	"an overlay": func(p project) Options {
		p.write("overlay.json", `{"Replace": {"extra.go": "extra.txt"}}`)
		p.write("extra.txt", "package p\nconst Cost = 100")
		p.module(".", "m", "")
		p.benchmarks(".", "", ownCost)
		p.commit()
		p.write("extra.txt", "package p\nconst Cost = 200")
		return Options{TestFlags: []string{"-overlay", "overlay.json"}}
	},
	"a hook in a linked worktree": func(p project) Options {
		p.simple()
		p.git("worktree", "add", "../linked")
		p.cost("../linked/sub", "1")
		p.cost("../linked", "200")
		p.cost(".", "100")
		p.Setenv("GIT_DIR", p.path(".git"))
		p.Setenv("GIT_INDEX_FILE", ".git/index")
		p.Setenv("GIT_WORK_TREE", p.dir)
		return Options{Dir: p.path("../linked/sub"), Packages: []string{".."}}
	},
	"ignored data, a link, and a temporary folder inside": func(p project) Options {
		p.write(".gitignore", "data\ntmp\n")
		p.write("data/corpus", "x")
		p.write("tmp/other", "")
		p.write("cost", "x")
		testkit.Must(p, os.Symlink(p.path("cost"), p.path("link")))
		p.module(".", "m", "")
		p.benchmarks(".", `"os"`, `func size(name string) int { data, _ := os.ReadFile(name); return len(data) }
			func BenchmarkCost(b *testing.B) { report(b, 1/size("data/corpus")*size("link")) }`)
		p.commit()
		p.write("cost", "xx")
		p.Setenv("TMPDIR", p.path("tmp"))
		return Options{}
	},
}

func TestSlowRepositoriesAsTheyAre(t *testing.T) {
	testkit.Slow(t)
	for name, make := range repositories {
		t.Run(name, func(t *testing.T) {
			p := newProject(t)
			p.want(make(p), compare.Fail, "Cost regressed")
		})
	}
}

func TestAnotherModuleIsMentioned(t *testing.T) {
	p := newProject(t)
	p.module("inner", "inner", "")
	p.benchmarks("inner", "", "func BenchmarkInner(b *testing.B) { report(b, 1) }")
	p.simple()
	testkit.Has(t, strings.Join(p.want(Options{}, compare.Fail, "Cost regressed").Warnings, ""), "name ./inner/...")
	p.want(Options{Packages: []string{"./...", "./inner/..."}}, compare.Fail, "Inner same", "Cost regressed")
}

func TestIgnoredSourceIsNotLent(t *testing.T) {
	p := newProject(t)
	p.write(".gitignore", "cost.go\n")
	p.simple()
	testkit.Has(t, strings.Join(p.want(Options{}, compare.Inconclusive, "Cost broken-on-base").Warnings, ""), "undefined: Cost", "git ignores, such as cost.go")
}

// A workspace member outside the repository can lead back into it, and is not ours to edit.
func TestWrongTreeIsRefused(t *testing.T) {
	p := newProject(t)
	p.module("../outside", "outside", replacing("../repo/lib"))
	p.write("../go.work", "go 1.26\nuse ./repo/app\nuse ./outside\n")
	p.withLibrary("")
	_, err := p.try(Options{Dir: p.path("app")})
	testkit.ErrorHas(t, err, "the base would take example.com/lib from the working tree")
}
