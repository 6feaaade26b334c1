package contract

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestSlowABreakMustBeInTheChangelog(t *testing.T) {
	testkit.Slow(t)
	testkit.Tool(t, "apidiff")
	script, err := os.ReadFile(filepath.Join(testkit.Root(), "scripts", "api"))
	testkit.Must(t, err)
	p := fixture.NewProject(t)
	p.Module(".", "m", "")
	p.Write("scripts/api", string(script))
	p.Write("api/released/README", "")
	p.Write("tas/tas.go", "package tas\ntype Lock struct{}\nfunc (*Lock) Try() {}\nfunc New() {}")
	run := func(words ...string) (string, error) {
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = p.Dir
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run("apidiff", "-w", "api/released/tas", "./tas"); err != nil {
		t.Fatal(out)
	}
	p.Write("tas/tas.go", "package tas\ntype Lock struct{}")
	for changelog, unnamed := range map[string]int{
		"": 2,
		"## Unreleased\n`tas.NewLock`, `wal.New`, `New` and `tas.Lock`": 2,
		"## Unreleased\n## v1\n`tas.New` and `Lock.Try`":                2,
		"## Unreleased\nUse something else than tas.New.":               1,
		"## Unreleased\n`tas.New` and `(*Lock).Try` are gone":           0,
	} {
		p.Write("CHANGELOG.md", changelog+"\n")
		if out, err := run("bash", "scripts/api"); strings.Count(out, "does not say so") != unnamed || (err == nil) != (unnamed == 0) {
			t.Errorf("with %q: %v\n%s", changelog, err, out)
		}
	}
}
