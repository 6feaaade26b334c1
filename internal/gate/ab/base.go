package ab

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
)

// makeBase exports the base's files, and gives it the data that git ignores.
func (e *experiment) makeBase(ctx context.Context) error {
	err := e.repo.export(ctx, e.roots[base], e.scratch)
	if err == nil {
		err = filepath.WalkDir(e.roots[base], func(path string, d fs.DirEntry, err error) error {
			if err == nil && d.Type() == fs.ModeSymlink {
				return e.redirectLink(path)
			}
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("exporting the base: %w", err)
	}
	for name := range e.repo.ignored {
		if err := e.lend(name); err != nil {
			e.warn("the base lacks some files that git ignores, since they cannot be linked: " + errors.Unwrap(err).Error())
		}
	}
	return nil
}

// onSide returns the place in a side's tree that has the same name as this one in the working tree.
func (e *experiment) onSide(side int, path string) string {
	if rel, inside := within(e.roots[work], path); inside {
		return filepath.Join(e.roots[side], rel)
	}
	return path
}

// inWorkingTree is the reverse of onSide.
func (e *experiment) inWorkingTree(path string) string {
	if rel, inside := within(e.roots[base], path); inside {
		return filepath.Join(e.roots[work], rel)
	}
	return path
}

// isShared reports whether a place has no version of the base's: it is outside the
// repository, or in a module or a repository that git ignores.
func (e *experiment) isShared(path string) bool {
	rel, inside := within(e.roots[work], path)
	if !inside {
		return true
	}
	for ; rel != "."; rel = filepath.Dir(rel) {
		if e.repo.ignored[filepath.Join(rel, "go.mod")] || e.repo.ignored[rel] && exists(filepath.Join(e.roots[work], rel, ".git")) {
			return true
		}
	}
	return false
}

// forBase returns where the base is to find what the working tree finds at path.
func (e *experiment) forBase(path string) string {
	if _, inside := within(e.roots[work], path); !inside {
		path = realPath(path) // it may come back in through a link
	}
	if e.isShared(path) {
		return path
	}
	return e.onSide(base, path)
}

// redirect is for a path that is written in one of the base's folders. It
// returns where that must lead, and whether it leads anywhere else as it is.
func (e *experiment) redirect(dir, written string) (target string, moved bool) {
	target = e.forBase(from(e.inWorkingTree(dir), written))
	return target, target != from(dir, written)
}

func (e *experiment) redirectLink(path string) error {
	written, err := os.Readlink(path)
	if target, moved := e.redirect(filepath.Dir(path), written); err == nil && moved {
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

// lend gives the base an ignored file, such as a corpus that was downloaded. A hard link can be embedded too.
func (e *experiment) lend(name string) error {
	original, lent := filepath.Join(e.roots[work], name), filepath.Join(e.roots[base], name)
	if isSource(name) || exists(lent) {
		return nil
	}
	if _, inside := within(e.roots[base], realPath(lent)); !inside {
		return nil // the base has a link in place of its folder, and nothing is written through that
	}
	if err := os.MkdirAll(filepath.Dir(lent), 0o755); err != nil {
		return err
	}
	if info, err := os.Lstat(original); err == nil && info.Mode().IsRegular() && os.Link(original, lent) == nil {
		return nil
	}
	return os.Symlink(original, lent)
}

// ignoredSources names a likely cause for a base that does not build, or returns "".
func (e *experiment) ignoredSources() string {
	for _, name := range slices.Sorted(maps.Keys(e.repo.ignored)) {
		if filepath.Ext(name) == ".go" && isSource(name) && !e.isShared(filepath.Join(e.roots[work], name)) {
			return "\nThe base has no source files that git ignores, such as " + filepath.ToSlash(name) + ", since they were made from the working tree."
		}
	}
	return ""
}
