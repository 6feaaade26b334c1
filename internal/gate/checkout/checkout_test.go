package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func TestExportHasTheMergeBaseAndTheIgnoredData(t *testing.T) {
	p := fixture.NewProject(t)
	p.Write(".gitignore", "corpus\nmade.go\n")
	p.Write("file", "base")
	p.Commit()
	p.Git("branch", "work")
	p.Write("file", "main has moved on")
	p.Commit()
	p.Git("checkout", "work")
	for _, name := range []string{"file", "corpus", "made.go", "untracked"} {
		p.Write(name, "now")
	}
	defer fixture.Unchanged(t, p.Dir)()

	base, err := MergeBase(t.Context(), p.Dir, "main")
	testkit.Must(t, err)
	tree, err := base.Export(t.Context(), t.TempDir())
	testkit.Must(t, err)
	for name, want := range map[string]string{"file": "base", "corpus": "now", "made.go": "", "untracked": ""} {
		if text, _ := os.ReadFile(tree.Twin(p.Path(name))); string(text) != want {
			t.Errorf("%s has %q, want %q", name, text, want)
		}
	}
	if withheld := tree.Withheld(); !slices.Equal(withheld, []string{"made.go"}) || base.Working().Withheld() != nil {
		t.Errorf("it lacks %q", withheld)
	}
}

func TestChanges(t *testing.T) {
	p := fixture.NewProject(t)
	for _, name := range []string{"same", "edited", "hidden", "gone/file", "target"} {
		p.Write(name, "base")
	}
	p.Write(".gitignore", "corpus\n")
	testkit.Must(t, errors.Join(os.Symlink(p.Path("target"), p.Path("steady")), os.Symlink("target", p.Path("turned"))))
	p.Commit()
	p.Git("update-index", "--assume-unchanged", "hidden")
	for _, name := range []string{"edited", "hidden", "new/file", "corpus"} {
		p.Write(name, "next")
	}
	testkit.Must(t, errors.Join(os.RemoveAll(p.Path("gone")), os.Remove(p.Path("turned")), os.Symlink("same", p.Path("turned"))))
	base, err := MergeBase(t.Context(), p.Dir, "main")
	testkit.Must(t, err)
	tree, err := base.Export(t.Context(), p.Path("tmp/scratch/1")) // the temporary folder may be in the repository
	testkit.Must(t, err)
	if got := filepath.ToSlash(fmt.Sprint(tree.Changes())); got != "[{edited false} {gone/file false} {hidden false} {new/file false} {turned true}]" {
		t.Error(got)
	}
}

func clone(origin fixture.Project, flags ...string) fixture.Project {
	p := fixture.Project{T: origin.T, Dir: origin.Path("../clone")}
	testkit.Must(p, os.RemoveAll(p.Dir))
	origin.Git(append(append([]string{"clone"}, flags...), "file://"+filepath.ToSlash(origin.Dir), p.Dir)...)
	return p
}

func TestAPartialCloneFetchesInOneBatch(t *testing.T) {
	origin := fixture.NewProject(t)
	for _, text := range []string{"base", "next"} {
		for i := range 20 {
			origin.Write(fmt.Sprint("inside/", i), fmt.Sprint(text, i))
		}
		origin.Write("outside/file", text)
		origin.Commit()
	}
	origin.Git("config", "uploadpack.allowFilter", "true")
	p := clone(origin, "--filter=blob:none", "--sparse")
	p.Git("sparse-checkout", "set", "inside")
	packs := func() int {
		all, _ := filepath.Glob(p.Path(".git/objects/pack/*.pack"))
		return len(all)
	}
	before := packs()
	base, err := MergeBase(t.Context(), p.Dir, "HEAD~1")
	testkit.Must(t, err)
	tree, err := base.Export(t.Context(), t.TempDir())
	testkit.Must(t, err)
	// What the working tree leaves out must not seem to have been removed.
	if text, _ := os.ReadFile(tree.Twin(p.Path("inside/7"))); string(text) != "base7" || packs() != before+1 || len(tree.Changes()) != 20 {
		t.Errorf("%q, after %d fetches, with the changes %v", text, packs()-before, tree.Changes())
	}
}

func TestTheCommandForAShallowCloneMendsIt(t *testing.T) {
	origin := fixture.NewProject(t)
	for _, branch := range []string{"", "work"} {
		if branch != "" {
			origin.Git("checkout", "-b", branch)
		}
		origin.Write("file", branch)
		origin.Commit()
	}
	for _, ref := range []string{"origin/main", "main", "HEAD~1"} {
		p := clone(origin, "--depth=1", "--branch=work")
		_, err := MergeBase(t.Context(), p.Dir, ref)
		testkit.ErrorHas(t, err, `run "git fetch --unshallow`)
		_, command, _ := strings.Cut(err.Error(), `run "git `)
		command, _, _ = strings.Cut(command, `"`)
		p.Git(strings.Fields(command)...)
		_, err = MergeBase(t.Context(), p.Dir, ref)
		testkit.Must(t, err)
	}
}
