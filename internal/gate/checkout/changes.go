package checkout

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spinwright/spinwright/internal/gate/paths"
)

// A Change is a file that differs between an exported tree and the working one, or that one of them lacks.
type Change struct {
	Name string // from the root
	Link bool   // on some side it is a symbolic link
}

// Changes lists them. It reads the files, and does not ask git, which can be told to overlook some.
func (t *Tree) Changes() []Change {
	changes := map[string]Change{}
	for _, root := range []string{t.Root, t.Working} {
		_ = filepath.WalkDir(root, func(path string, d fs.DirEntry, err error) error {
			name, _ := paths.Within(root, path)
			switch {
			case err != nil: // what we cannot read, a benchmark cannot
			case d.IsDir() && (d.Name() == ".git" || root == t.Working && (t.Shares(path) || path == filepath.Dir(t.scratch))):
				return filepath.SkipDir
			case d.IsDir(), d.Name() == ".git", root == t.Working && d.Type().IsRegular() && paths.Exists(t.Twin(path)):
			case !t.same(name):
				changes[name] = Change{name, changes[name].Link || d.Type() == fs.ModeSymlink}
			}
			return nil //nolint:nilerr // See above.
		})
	}
	return slices.SortedFunc(maps.Values(changes), func(a, b Change) int { return cmp.Compare(a.Name, b.Name) })
}

func (t *Tree) same(name string) bool {
	const executable = 0o100 // the one permission that git keeps
	before, after := filepath.Join(t.Root, name), filepath.Join(t.Working, name)
	old, oldErr := os.Lstat(before)
	now, newErr := os.Lstat(after)
	switch {
	case oldErr != nil || newErr != nil:
		return false
	case old.Mode().Type() == fs.ModeSymlink: // it may have been redirected, or be how a file was lent
		return t.Original(paths.Real(before)) == paths.Real(after)
	case os.SameFile(old, now):
		return true
	case !now.Mode().IsRegular() || old.Size() != now.Size() || (old.Mode()^now.Mode())&executable != 0:
		return false
	}
	return SameContent(before, after)
}

// SameContent reports whether two files can be read, and are equal.
func SameContent(a, b string) bool {
	x, errX := os.ReadFile(a)
	y, errY := os.ReadFile(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}

// Digest stands for the working tree's versions of the changed files that are source.
func (t *Tree) Digest(changes []Change) string {
	hash := sha256.New()
	for _, c := range changes {
		if text, err := os.ReadFile(filepath.Join(t.Working, c.Name)); err == nil && isSource(c.Name) && !t.revision.ignored[c.Name] {
			fmt.Fprintf(hash, "%s %x\n", filepath.ToSlash(c.Name), sha256.Sum256(text))
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Commits returns the revision's, and the one that the working tree started from.
func (t *Tree) Commits() (base, head string) { return t.revision.Commit, t.revision.head }
