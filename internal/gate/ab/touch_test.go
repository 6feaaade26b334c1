package ab

import (
	"os"
	"runtime"
	"testing"

	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

// reader is a package whose one benchmark has many inputs.
const reader = `
//go:embed embedded.txt
var embedded string
var early, _ = os.ReadFile("../data/early")
func TestMain(m *testing.M) { os.ReadDir("../data/listed"); m.Run() }
func TestOnly(*testing.T) { os.ReadFile("testdata/for-tests") }
func BenchmarkRead(b *testing.B) {
	for _, name := range []string{"testdata/fixture", "testdata/optional", "testdata/link", "../lib/parsed.go"} { os.ReadFile(name) }
	os.Stat("testdata/sized")
	report(b, 1+0*(lib.Table[0]+len(embedded)+len(early)+dep.Cost))
}`

func TestSlowWhatTouchesAPackage(t *testing.T) {
	testkit.Slow(t)
	if runtime.GOOS != "linux" {
		t.Skip("elsewhere, each file that is not documentation counts")
	}
	p := fixture.NewProject(t)
	goMod := "require example.com/dep v0.0.0\nreplace example.com/dep => ./dep\n"
	p.Module(".", "m", goMod)
	p.Module("dep", "dep", "")
	p.Cost("dep", "1")
	p.Cost("other", "1")
	p.Write("lib/lib.go", "package lib\nvar Table = []int{1, 2}\n")
	p.Write("lib/parsed.go", "package lib\n")
	p.Benchmarks("app", `"os"; _ "embed"; "example.com/m/lib"; dep "example.com/dep"`, reader)
	for _, name := range []string{"README.md", "app/embedded.txt", "data/early", "data/unread", "data/linked", "data/listed/a", "app/testdata/fixture", "app/testdata/sized", "app/testdata/for-tests"} {
		p.Write(name, "base")
	}
	testkit.Must(t, os.Symlink("../../data/linked", p.Path("app/testdata/link")))
	p.Commit()
	edit := func(name string) func() { return func() { p.Write(name, "edited") } }
	for name, c := range map[string]struct {
		change  func()
		touches bool
	}{
		"nothing":                    {func() {}, false},
		"documentation":              {edit("README.md"), false},
		"data that nobody reads":     {edit("data/unread"), false},
		"a fixture of the tests":     {edit("app/testdata/for-tests"), false},
		"another package":            {func() { p.Cost("other", "2") }, false},
		"a dependency's own tests":   {func() { p.Write("lib/lib_test.go", "package lib\nvar X = 1") }, false},
		"a comment":                  {func() { p.Write("lib/lib.go", "package lib\n\n// Table is.\nvar Table = []int{1, 2}\n") }, false},
		"a table":                    {func() { p.Write("lib/lib.go", "package lib\nvar Table = []int{1, 3}\n") }, true},
		"a dependency":               {func() { p.Cost("dep", "2") }, true},
		"a default of GODEBUG":       {func() { p.Module(".", "m", goMod+"godebug panicnil=1\n") }, true},
		"an embedded file":           {edit("app/embedded.txt"), true},
		"a fixture":                  {edit("app/testdata/fixture"), true},
		"a new fixture":              {edit("app/testdata/optional"), true},
		"a fixture that goes":        {func() { os.Remove(p.Path("app/testdata/fixture")) }, true},
		"a fixture's size":           {edit("app/testdata/sized"), true},
		"a file behind a link":       {edit("data/linked"), true},
		"a file that init reads":     {edit("data/early"), true},
		"a folder that is listed":    {edit("data/listed/new/b"), true},
		"a comment that is an input": {func() { p.Write("lib/parsed.go", "package lib // more\n") }, true},
	} {
		c.change()
		run, err := try(p, Options{})
		if testkit.Must(t, err); run.Records[0].Untouched == c.touches || (len(run.Records[0].Rounds) > 0) != c.touches {
			t.Errorf("%s: %+v", name, run.Records[0])
		}
		p.Git("checkout", ".")
		p.Git("clean", "-fd")
	}
}
