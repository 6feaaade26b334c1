package gobuild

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

	"github.com/spinwright/spinwright/internal/gate/checkout"
	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/gate/source"
	"github.com/spinwright/spinwright/internal/notice"
)

// ErrWrongTree means that a build would take code from another tree than its own.
var ErrWrongTree = errors.New("a build would use the wrong tree")

// A finder shares patterns out among a tree's modules, since go takes only those of one.
type finder struct {
	*Builder
	tree     *checkout.Tree
	patterns []string

	shares  map[string][]string // by the module's folder
	edited  map[string]bool     // the go.mod and go.work files that have been seen to
	notices []notice.Notice
}

// Find lists a tree's packages that have benchmarks. The patterns are written for the working tree.
// With an error, it returns those of the modules that it could read.
func (b *Builder) Find(ctx context.Context, tree *checkout.Tree, patterns []string) (found []*Package, _ []notice.Notice, err error) {
	f := &finder{Builder: b, tree: tree, patterns: patterns, shares: map[string][]string{}, edited: map[string]bool{}}
	for _, pattern := range patterns {
		if err := f.place(ctx, pattern); err != nil {
			return nil, nil, err
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(f.shares)) {
		packages, listErr := f.list(ctx, dir)
		found, err = append(found, packages...), errors.Join(err, listErr)
	}
	withheld := tree.Withheld()
	for _, p := range found {
		p.Withheld = withheld
	}
	return found, f.notices, err
}

// warn speaks only of the working tree, which the user can change.
func (f *finder) warn(n notice.Notice) {
	if !f.tree.Exported() {
		f.notices = append(f.notices, n)
	}
}

// place gives a pattern to each module that has packages of it.
func (f *finder) place(ctx context.Context, pattern string) error {
	dir, wildcard := f.Dir, ""
	isPath := strings.HasPrefix(pattern, ".") && !strings.HasPrefix(pattern, "...") || filepath.IsAbs(pattern)
	if isPath {
		for dir = paths.From(dir, pattern); strings.Contains(dir, "..."); dir = filepath.Dir(dir) {
			wildcard = filepath.Join(filepath.Base(dir), wildcard)
		}
		dir = paths.Real(dir)
	}
	if _, inside := paths.Within(f.tree.Working, dir); !inside {
		return fmt.Errorf("%s is outside the repository, %s", pattern, f.tree.Working)
	}
	if dir = f.tree.Twin(dir); f.tree.Exported() && isPath && !paths.Exists(dir) {
		return nil
	}
	goMod := paths.FindUp(f.tree.Root, dir, "go.mod")
	var nested []string
	if wildcard == "..." {
		nested = nestedModules(dir)
	}
	var workspace []string
	if goMod != "" || len(nested) == 0 && paths.Exists(dir) || !f.tree.Exported() && !paths.Exists(dir) {
		owner := f.tree.Twin(f.Dir)
		if goMod != "" {
			owner = filepath.Dir(goMod)
		} else if paths.Exists(dir) {
			owner = dir
		}
		if rel, err := filepath.Rel(owner, filepath.Join(dir, wildcard)); err == nil && isPath {
			pattern = "./" + filepath.ToSlash(rel)
		}
		f.shares[owner] = append(f.shares[owner], pattern)
		if len(nested) > 0 {
			_, members, err := f.findWorkspace(ctx, owner)
			if err != nil {
				return err
			} else if inWorkspace(owner, members) {
				workspace = members
			}
		}
	}
	for _, inner := range nested {
		if goMod == "" || slices.Contains(workspace, inner) {
			f.shares[inner] = append(f.shares[inner], "./...")
		} else {
			f.mentionModule(inner)
		}
	}
	return nil
}

// walkSources visits the files under dir that a pattern with "..." would look at.
func walkSources(dir string, visit func(path string)) {
	_ = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == dir:
		case !d.IsDir():
			visit(path)
		case strings.IndexAny(d.Name(), "._") == 0, d.Name() == "testdata", d.Name() == "vendor":
			return filepath.SkipDir
		}
		return nil //nolint:nilerr // The go command reports what it cannot read.
	})
}

func nestedModules(dir string) (dirs []string) {
	walkSources(dir, func(path string) {
		if filepath.Base(path) == "go.mod" && filepath.Dir(path) != dir {
			dirs = append(dirs, filepath.Dir(path))
		}
	})
	return dirs
}

// mentionModule warns of benchmarks that "..." does not reach, unless another pattern does.
func (f *finder) mentionModule(dir string) {
	named := slices.ContainsFunc(f.patterns, func(pattern string) bool {
		_, inside := paths.Within(dir, paths.Real(paths.From(f.Dir, pattern)))
		return inside
	})
	var tests []string
	walkSources(dir, func(path string) {
		if strings.HasSuffix(path, "_test.go") {
			tests = append(tests, path)
		}
	})
	if rel, err := filepath.Rel(f.Dir, dir); err == nil && !named && len(source.Benchmarks(tests)) > 0 {
		f.warn(notice.Notice{Kind: notice.OtherModule, Place: filepath.ToSlash(rel)})
	}
}

// list returns the packages in one module's share.
func (f *finder) list(ctx context.Context, dir string) ([]*Package, error) {
	m, err := f.module(ctx, dir)
	if err != nil {
		return nil, err
	}
	all, err := m.list(ctx, nil, f.shares[dir])
	if err != nil {
		if goMod, _ := m.goCommand(ctx, "env", "GOMOD"); f.tree.Exported() && goMod == os.DevNull && slices.Contains(m.env, "GOWORK=off") {
			return nil, nil // the whole module is new
		}
		return nil, err
	}
	for _, l := range all {
		if l.Error != nil && !f.tree.Exported() && len(l.tests()) == 0 {
			return nil, l.Error // in an old revision, a pattern may name what does not exist yet
		}
	}
	found := m.withBenchmarks(all)
	for _, p := range found {
		if _, inside := paths.Within(f.tree.Root, paths.Real(p.Dir)); !inside {
			return nil, fmt.Errorf("%w: for %s, go finds %s in %s; see GOWORK and the replace directives", ErrWrongTree, f.tree.Root, p.Path, p.Dir)
		}
	}
	if f.tree.Exported() && len(found) > 0 {
		err = f.checkConfined(ctx, m, found)
	}
	return found, err
}

// module settles the workspace and the flags for a folder.
func (f *finder) module(ctx context.Context, dir string) (*Module, error) {
	workspace, members, err := f.findWorkspace(ctx, dir)
	if err != nil {
		return nil, err
	}
	if workspace == "" || !inWorkspace(dir, members) {
		if workspace != "" {
			f.warn(notice.Notice{Kind: notice.OutsideWorkspace, Name: workspace, Place: dir})
		}
		workspace, members = "off", []string{dir}
	}
	inputs := maps.Clone(f.inputs)
	if f.tree.Exported() {
		if err := f.confine(ctx, dir, members, inputs); err != nil {
			return nil, err
		}
	}
	return f.newModule(ctx, dir, append(f.goEnv(), "GOWORK="+workspace), f.buildFlags(inputs))
}

// inWorkspace reports whether go would work in a folder, given a workspace with these modules.
func inWorkspace(dir string, members []string) bool {
	return slices.Contains(members, dir) || !paths.Exists(filepath.Join(dir, "go.mod"))
}

// findWorkspace returns the go.work that applies in a folder, or "", and its modules.
func (f *finder) findWorkspace(ctx context.Context, dir string) (path string, members []string, err error) {
	here := f.tree.Original(dir)
	for !paths.Exists(here) {
		here = filepath.Dir(here)
	}
	path, err = plainGo(ctx, here, "env", "GOWORK")
	if err != nil || path == "off" {
		return "", nil, err
	}
	if f.tree.Exported() {
		path, err = f.baseWorkspace(ctx, dir, path)
	}
	if err != nil || path == "" {
		return "", nil, err
	}
	file, err := f.readModFile(ctx, "work", path)
	for _, use := range file.Use {
		members = append(members, paths.Real(paths.From(filepath.Dir(path), use.DiskPath)))
	}
	return path, members, err
}
