package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/notice"
)

// A Tree is the working tree, or an exported revision that stands in for it.
type Tree struct {
	Root    string
	Working string // the working tree's root
	Notices []notice.Notice

	revision *Revision
	scratch  string // the folder that an exported tree is under
}

// Working returns the working tree of the revision's repository.
func (r *Revision) Working() *Tree { return &Tree{Root: r.root, Working: r.root, revision: r} }

// Export writes the revision's files under a new folder, and gives them the data that git ignores.
func (r *Revision) Export(ctx context.Context, scratch string) (*Tree, error) {
	// The underscore hides it from "./...", should the temporary folder be in the repository.
	t := &Tree{Root: filepath.Join(scratch, "_base", "tree"), Working: r.root, revision: r, scratch: scratch}
	err := r.export(ctx, t.Root, scratch)
	if err == nil {
		err = filepath.WalkDir(t.Root, func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type() == fs.ModeSymlink {
				return t.redirectLink(path)
			}
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("exporting the base: %w", err)
	}
	for name := range r.ignored {
		if err := t.lend(name); err != nil {
			t.Notices = []notice.Notice{{Kind: notice.NotLent, Detail: errors.Unwrap(err).Error()}}
		}
	}
	return t, nil
}

// Exported reports whether the tree is not the working one.
func (t *Tree) Exported() bool { return t.Root != t.Working }

// Twin returns the place in the tree that has the same name as this one in the working tree.
func (t *Tree) Twin(path string) string { return move(path, t.Working, t.Root) }

// Original is the reverse of Twin.
func (t *Tree) Original(path string) string { return move(path, t.Root, t.Working) }

func move(path, from, to string) string {
	if rel, inside := paths.Within(from, path); inside {
		return filepath.Join(to, rel)
	}
	return path
}

// Tracks reports whether git knows a file of the working tree.
func (t *Tree) Tracks(ctx context.Context, path string) bool {
	_, err := t.revision.git(ctx, "--literal-pathspecs", "ls-files", "--error-unmatch", "--", path)
	return err == nil
}

// Shares reports whether a place has no version of the revision's: it is outside the
// repository, or in a module or a repository that git ignores.
func (t *Tree) Shares(path string) bool {
	rel, inside := paths.Within(t.Working, path)
	if !inside {
		return true
	}
	for ; rel != "."; rel = filepath.Dir(rel) {
		if t.revision.ignored[filepath.Join(rel, "go.mod")] || t.revision.ignored[rel] && paths.Exists(filepath.Join(t.Working, rel, ".git")) {
			return true
		}
	}
	return false
}

// Resolve returns where the tree is to find what the working tree finds at path.
func (t *Tree) Resolve(path string) string {
	if _, inside := paths.Within(t.Working, path); !inside {
		path = paths.Real(path) // it may come back in through a link
	}
	if t.Shares(path) {
		return path
	}
	return t.Twin(path)
}

// Redirect is for a path that is written in one of the tree's folders. It
// returns where that must lead, and whether it leads anywhere else as it is.
func (t *Tree) Redirect(dir, written string) (target string, moved bool) {
	target = t.Resolve(paths.From(t.Original(dir), written))
	return target, target != paths.From(dir, written)
}

func (t *Tree) redirectLink(path string) error {
	written, err := os.Readlink(path)
	if target, moved := t.Redirect(filepath.Dir(path), written); err == nil && moved {
		return errors.Join(os.Remove(path), os.Symlink(target, path))
	}
	return err
}

// sourceKinds are the endings of files that go builds from.
var sourceKinds = strings.Fields(".go .s .S .c .cc .cpp .cxx .h .hh .hpp .hxx .m .f .f90 .swig .swigcxx .syso")

// isSource reports whether a file, named from the root, would be part of a build.
func isSource(name string) bool {
	folders := strings.Split(filepath.Dir(name), string(filepath.Separator))
	if slices.Contains(folders, "testdata") {
		return false
	}
	return slices.Contains(folders, "vendor") || slices.Contains(sourceKinds, filepath.Ext(name)) ||
		slices.Contains([]string{"go.mod", "go.work", "go.work.sum"}, filepath.Base(name))
}

// lend gives the tree an ignored file, such as a corpus that was downloaded. A hard link can be embedded too.
func (t *Tree) lend(name string) error {
	original, lent := filepath.Join(t.Working, name), filepath.Join(t.Root, name)
	if isSource(name) || paths.Exists(lent) {
		return nil
	}
	if _, inside := paths.Within(t.Root, paths.Real(lent)); !inside {
		return nil // the tree has a link in place of its folder, and nothing is written through that
	}
	if err := os.MkdirAll(filepath.Dir(lent), 0o755); err != nil {
		return err
	}
	if info, err := os.Lstat(original); err == nil && info.Mode().IsRegular() && os.Link(original, lent) == nil {
		return nil
	}
	return os.Symlink(original, lent)
}

// Withheld lists the Go files that an exported tree lacks because git ignores them. They may be why it does not build.
func (t *Tree) Withheld() (names []string) {
	for _, name := range slices.Sorted(maps.Keys(t.revision.ignored)) {
		if t.Exported() && filepath.Ext(name) == ".go" && isSource(name) && !t.Shares(filepath.Join(t.Working, name)) {
			names = append(names, filepath.ToSlash(name))
		}
	}
	return names
}
