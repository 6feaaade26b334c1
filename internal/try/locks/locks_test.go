package locks

import (
	"bytes"
	"errors"
	"go/format"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/spinwright/spinwright/internal/render"
	"github.com/spinwright/spinwright/internal/test/fixture"
	"github.com/spinwright/spinwright/internal/test/testkit"
)

func load(t *testing.T, dir string) *Program {
	p, err := Load(t.Context(), Config{Dir: dir, Env: append(os.Environ(), "GOFLAGS=", "GOWORK=off"), Relative: filepath.Base})
	testkit.Must(t, err)
	return p
}

func names(locks []*Lock) (all []string) {
	for _, l := range locks {
		all = append(all, l.Name)
	}
	slices.Sort(all)
	return all
}

// comments visits what follows a mark in each file.
func comments(p *Program, mark string, visit func(path string, line int, text string)) {
	for path, f := range p.files {
		for i, line := range strings.Split(string(f.source), "\n") {
			if _, text, ok := strings.Cut(line, "// "+mark+": "); ok {
				visit(path, i+1, text)
			}
		}
	}
}

func TestModule(t *testing.T) {
	dir := fixture.Unpack(t, "testdata/module.txtar")
	p := load(t, dir)
	t.Run("locks", func(t *testing.T) { checkLocks(t, p) })
	t.Run("calls", func(t *testing.T) {
		comments(p, "takes", func(path string, line int, want string) {
			if got := names(p.Behind("", []Frame{{File: filepath.ToSlash(path), Line: line}})); strings.Join(got, " ") != want {
				t.Errorf("%s:%d takes %v, want %s", path, line, got, want)
			}
		})
	})
	t.Run("names", func(t *testing.T) {
		for _, name := range []string{"m.Cache.mu", "Cache.mu", "example.com/m.Cache.mu"} {
			if l, err := p.Named(name); err != nil || l.Name != "m.Cache.mu" {
				t.Errorf("%s: %v, %v", name, l, err)
			}
		}
		_, err := p.Named("mu")
		testkit.ErrorHas(t, err, "may be any of", "m.Store.mu")
		_, err = p.Named("m.Stor.door")
		testkit.ErrorHas(t, err, "no lock is named", "m.Store.door")
	})
	t.Run("users", func(t *testing.T) {
		l, err := p.Named("m.Store.RWMutex")
		testkit.Must(t, err)
		if got := p.Users([]*Group{l.Group}); !slices.Equal(got, []string{"example.com/m", "example.com/m/user"}) {
			t.Error(got)
		}
	})
	// Every other group first, which cuts declarations of two names, and then all of them.
	for name, step := range map[string]int{"half": 2, "all": 1} {
		t.Run("swap "+name, func(t *testing.T) { checkSwaps(t, p, dir, step) })
	}
}

func checkLocks(t *testing.T, p *Program) {
	var wanted int
	comments(p, "lock", func(path string, line int, text string) {
		for want := range strings.SplitSeq(text, "; ") {
			wanted++
			want, reason, _ := strings.Cut(want, " fixed by ")
			l, err := p.Named(strings.Fields(want)[0])
			testkit.Must(t, err)
			got := l.Name
			if others := slices.DeleteFunc(names(l.Group.Locks), func(name string) bool { return name == l.Name }); len(others) > 0 {
				got += " with " + strings.Join(others, " ")
			}
			if l.Group.Exported {
				got += " exported"
			}
			fixed := render.Note(l.Group.Fixed)
			if got != want || l.Position.Filename != path || l.Position.Line != line || (reason == "") != (fixed == "") || !strings.Contains(fixed, reason) {
				t.Errorf("%s:%d: want %s, got %s at %v, fixed by %q", path, line, text, got, l.Position, fixed)
			}
		}
	})
	if len(p.Locks) != wanted {
		t.Errorf("want %d locks, got %v", wanted, names(p.Locks))
	}
}

// checkSwaps compiles both forms of the edits.
func checkSwaps(t *testing.T, p *Program, dir string, step int) {
	swaps := Swaps{}
	for i, g := range p.Groups {
		if g.Fixed == nil && (step == 1 || i%step == 0 && len(g.Locks) > 0) {
			swaps[g] = map[Kind]Type{Mutex: {"example.com/m/tas", "Mutex"}, RWMutex: {"example.com/m/lwlock", "Sharded"}}[g.Kind]
		}
	}
	overlay := p.Overlay(swaps)
	for path, source := range overlay {
		source, _, _ = bytes.Cut(source, []byte("\nconst spinwrightChanged"))
		if f := p.files[path]; f != nil && bytes.Count(source, []byte("\n")) != bytes.Count(f.source, []byte("\n")) {
			t.Errorf("lines have moved:\n%s", source)
		}
	}
	changes, err := p.Changes(swaps)
	testkit.Must(t, err)
	edited := map[string][]byte{}
	for _, c := range changes {
		if formatted, err := format.Source(c.New); err != nil || !bytes.Equal(formatted, c.New) || bytes.Contains(c.New, []byte(`_ "sync"`)) {
			t.Errorf("not as a person would leave it (%v):\n%s", err, c.New)
		}
		edited[c.Path] = c.New
	}
	for _, sources := range []map[string][]byte{overlay, edited} {
		changed := fixture.Unpack(t, "testdata/module.txtar")
		for path, source := range sources {
			testkit.Must(t, os.WriteFile(changed+strings.TrimPrefix(path, dir), source, 0o644))
		}
		cmd := exec.Command("go", "list", "-export", "-test", "./...")
		cmd.Dir, cmd.Env = changed, append(os.Environ(), "GOFLAGS=", "GOWORK=off")
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s", out)
		}
		var want []*Lock
		for _, l := range p.Locks {
			if _, swapped := swaps[l.Group]; !swapped {
				want = append(want, l)
			}
		}
		if left := load(t, changed).Locks; len(left) != len(want) {
			t.Errorf("these are still sync's: %v, want %v", names(left), names(want))
		}
	}
}

func TestANewerLanguageIsRefused(t *testing.T) {
	testkit.ErrorHas(t, checkLanguage(&packages.Module{Path: "m", GoVersion: "1.999.1"}), "m is written in go1.999", "GOTOOLCHAIN=go1.999.0")
	testkit.Must(t, errors.Join(checkLanguage(&packages.Module{GoVersion: "1.26.99"}), checkLanguage(new(packages.Module))))
}
