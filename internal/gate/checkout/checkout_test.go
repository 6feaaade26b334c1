package checkout

import (
	"os"
	"slices"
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
