package ab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A testPackage is one that has benchmarks.
type testPackage struct {
	path    string
	sides   [trees]*build // nil on a side that lacks it
	layouts int           // that have been linked
}

// A build is one side of a testPackage.
type build struct {
	module  *module
	dir     string
	sources map[string]fingerprint // by benchmark function
	prefix  string                 // of its binaries' names
	linked  [mostLayouts]bool
	err     error // it does not build
}

func (e *experiment) findPackages(ctx context.Context) error {
	if err := e.findOn(ctx, work); err != nil {
		return err
	}
	if err := e.findOn(ctx, base); errors.Is(err, errWrongTree) || ctx.Err() != nil {
		return cmp.Or(ctx.Err(), err)
	} else if err != nil { // the change may be what mends it
		for _, p := range e.packages {
			p.sides[base] = cmp.Or(p.sides[base], &build{err: err})
		}
	}
	slices.SortFunc(e.packages, func(a, b *testPackage) int { return cmp.Compare(a.path, b.path) })
	return nil
}

func (e *experiment) findOn(ctx context.Context, side int) error {
	modules, err := e.findModules(ctx, side)
	for _, m := range modules {
		err = errors.Join(err, e.listPackages(ctx, side, m))
	}
	return err
}

// findModules shares the patterns out among a side's modules, since go takes only those of one.
func (e *experiment) findModules(ctx context.Context, side int) (modules []*module, err error) {
	add := func(dir, pattern string) (*module, error) {
		i := slices.IndexFunc(modules, func(m *module) bool { return m.dir == dir })
		if i < 0 {
			m, err := e.newModule(ctx, side, dir)
			if err != nil {
				return nil, err
			}
			i, modules = len(modules), append(modules, m)
		}
		modules[i].patterns = append(modules[i].patterns, pattern)
		return modules[i], nil
	}
	for _, pattern := range e.Packages {
		if err := e.place(ctx, side, pattern, add); err != nil {
			return nil, err
		}
	}
	return modules, nil
}

// place calls add for each module that has packages of a pattern.
func (e *experiment) place(ctx context.Context, side int, pattern string, add func(dir, pattern string) (*module, error)) error {
	dir, wildcard := e.flags.dir, ""
	isPath := strings.HasPrefix(pattern, ".") && !strings.HasPrefix(pattern, "...") || filepath.IsAbs(pattern)
	if isPath {
		for dir = from(dir, pattern); strings.Contains(dir, "..."); dir = filepath.Dir(dir) {
			wildcard = filepath.Join(filepath.Base(dir), wildcard)
		}
		dir = realPath(dir)
	}
	if _, inside := within(e.roots[work], dir); !inside {
		return fmt.Errorf("%s is outside the repository, %s", pattern, e.roots[work])
	}
	if dir = e.onSide(side, dir); side == base && isPath && !exists(dir) {
		return nil
	}
	goMod := findUp(e.roots[side], dir, "go.mod")
	var nested []string
	if wildcard == "..." {
		nested = nestedModules(dir)
	}
	var workspace []string
	if goMod != "" || len(nested) == 0 && exists(dir) || side == work && !exists(dir) {
		owner := e.onSide(side, e.flags.dir)
		if goMod != "" {
			owner = filepath.Dir(goMod)
		} else if exists(dir) {
			owner = dir
		}
		if rel, err := filepath.Rel(owner, filepath.Join(dir, wildcard)); err == nil && isPath {
			pattern = "./" + filepath.ToSlash(rel)
		}
		m, err := add(owner, pattern)
		if err == nil && m.workspace != "off" && len(nested) > 0 {
			_, workspace, err = e.findWorkspace(ctx, side, owner)
		}
		if err != nil {
			return err
		}
	}
	for _, inner := range nested {
		if goMod == "" || slices.Contains(workspace, inner) {
			if _, err := add(inner, "./..."); err != nil {
				return err
			}
		} else if side == work {
			e.mentionModule(inner)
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
func (e *experiment) mentionModule(dir string) {
	named := slices.ContainsFunc(e.Packages, func(pattern string) bool {
		_, inside := within(dir, realPath(from(e.flags.dir, pattern)))
		return inside
	})
	var tests []string
	walkSources(dir, func(path string) {
		if strings.HasSuffix(path, "_test.go") {
			tests = append(tests, path)
		}
	})
	if rel, err := filepath.Rel(e.flags.dir, dir); err == nil && !named && len(readSources(tests)) > 0 {
		e.warn(fmt.Sprintf("the benchmarks of another module are left out, as by go test; to add them, name ./%s/... too", filepath.ToSlash(rel)))
	}
}

// A listed is what go list says of a package.
type listed struct {
	ImportPath, Dir                    string
	Standard                           bool
	GoFiles, TestGoFiles, XTestGoFiles []string
	Module                             *struct {
		Path, Version string
		Replace       *struct{ Version string }
	}
	Error *listError
}

type listError struct{ Pos, Err string }

func (e *listError) Error() string {
	if e.Pos == "" {
		return strings.TrimSpace(e.Err)
	}
	return e.Pos + ": " + strings.TrimSpace(e.Err)
}

func (m *module) list(ctx context.Context, flags, patterns []string) (all []listed, err error) {
	const fields = "-json=ImportPath,Dir,Standard,GoFiles,TestGoFiles,XTestGoFiles,Module,Error"
	out, err := m.goCommand(ctx, slices.Concat([]string{"list", "-e", fields}, flags, m.flags, []string{"--"}, patterns)...)
	for dec := json.NewDecoder(strings.NewReader(out)); err == nil && dec.More(); {
		all = append(all, listed{})
		err = dec.Decode(&all[len(all)-1])
	}
	return all, err
}

func (e *experiment) listPackages(ctx context.Context, side int, m *module) error {
	all, err := m.list(ctx, nil, m.patterns)
	if err != nil {
		if goMod, _ := m.goCommand(ctx, "env", "GOMOD"); side == base && goMod == os.DevNull && m.workspace == "off" {
			return nil // the whole module is new
		}
		return err
	}
	var found []string
	for _, l := range all {
		tests := l.tests()
		if l.Error != nil && side == work && len(tests) == 0 {
			return l.Error // on the base, a pattern may name what does not exist yet
		}
		b := &build{module: m, dir: l.Dir, sources: readSources(tests)}
		if !e.mayMatch(b.sources) {
			continue
		}
		if _, inside := within(e.roots[side], realPath(l.Dir)); !inside {
			return fmt.Errorf("%w: for %s, go finds %s in %s; see GOWORK and the replace directives", errWrongTree, e.sideNames[side], l.ImportPath, l.Dir)
		}
		e.packageNamed(l.ImportPath).sides[side] = b
		e.modulePaths[l.modulePath()] = true
		found = append(found, l.ImportPath)
	}
	if side == base && len(found) > 0 {
		return e.checkBase(ctx, m, found)
	}
	return nil
}

func (l listed) tests() (paths []string) {
	for _, name := range slices.Concat(l.TestGoFiles, l.XTestGoFiles) {
		paths = append(paths, filepath.Join(l.Dir, name))
	}
	return paths
}

func (l listed) modulePath() string {
	if l.Module == nil {
		return l.ImportPath
	}
	return l.Module.Path
}

func (e *experiment) packageNamed(path string) *testPackage {
	i := slices.IndexFunc(e.packages, func(p *testPackage) bool { return p.path == path })
	if i < 0 {
		i, e.packages = len(e.packages), append(e.packages, &testPackage{path: path})
	}
	return e.packages[i]
}

var errWrongTree = errors.New("a build would use the wrong tree")

// checkBase makes sure that no package in the base's build comes from the working tree.
func (e *experiment) checkBase(ctx context.Context, m *module, packages []string) error {
	all, err := m.list(ctx, []string{"-deps", "-test"}, packages)
	for _, l := range all {
		downloaded := l.Module != nil && l.Module.Version != "" && (l.Module.Replace == nil || l.Module.Replace.Version != "")
		if l.Dir == "" || l.Standard || downloaded {
			continue
		}
		dir := realPath(l.Dir)
		if _, exported := within(e.scratch, dir); !exported && !e.isShared(dir) {
			return fmt.Errorf("%w: the base would take %s from the working tree, in %s; see GOWORK, GOFLAGS and the replace directives", errWrongTree, l.ImportPath, dir)
		}
	}
	return err
}
