package gobuild

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/spinwright/spinwright/internal/gate/child"
	"github.com/spinwright/spinwright/internal/gate/source"
)

// A Module is a folder to run go in, and what that go is told.
type Module struct {
	builder *Builder
	dir     string
	env     []string
	flags   []string
	version string // of Go

	overlay  map[string][]byte
	packages map[string]*Package
}

func (b *Builder) newModule(ctx context.Context, dir string, env, flags []string) (_ *Module, err error) {
	m := &Module{builder: b, dir: dir, env: env, flags: flags, packages: map[string]*Package{}}
	m.version, err = m.goCommand(ctx, "env", "GOVERSION")
	m.version, _, _ = strings.Cut(m.version, " ")
	return m, err
}

func (m *Module) goCommand(ctx context.Context, args ...string) (string, error) {
	return child.Output(child.Command(ctx, m.dir, m.env, "go", args...))
}

// A listed is what go list says of a package.
type listed struct {
	ImportPath, Name, Dir, DefaultGODEBUG string
	Standard                              bool
	GoFiles, TestGoFiles, XTestGoFiles    []string
	Module                                *struct {
		Path, Version, GoVersion string
		Replace                  *struct{ Version string }
	}
	Error *listError

	Deps, EmbedFiles                                                                               []string
	CgoFiles, CFiles, CXXFiles, MFiles, HFiles, FFiles, SFiles, SwigFiles, SwigCXXFiles, SysoFiles []string
}

type listError struct{ Pos, Err string }

func (e *listError) Error() string {
	if e.Pos == "" {
		return strings.TrimSpace(e.Err)
	}
	return e.Pos + ": " + strings.TrimSpace(e.Err)
}

func (m *Module) list(ctx context.Context, flags, patterns []string) (all []listed, err error) {
	var fields []string
	for field := range reflect.TypeFor[listed]().Fields() {
		fields = append(fields, field.Name)
	}
	out, err := m.goCommand(ctx, slices.Concat([]string{"list", "-e", "-json=" + strings.Join(fields, ",")}, flags, m.flags, []string{"--"}, patterns)...)
	for dec := json.NewDecoder(strings.NewReader(out)); err == nil && dec.More(); {
		all = append(all, listed{})
		err = dec.Decode(&all[len(all)-1])
	}
	return all, err
}

func (l listed) tests() (files []string) {
	for _, name := range slices.Concat(l.TestGoFiles, l.XTestGoFiles) {
		files = append(files, filepath.Join(l.Dir, name))
	}
	return files
}

func (l listed) modulePath() string {
	if l.Module == nil {
		return l.ImportPath
	}
	return l.Module.Path
}

// A Package has benchmarks or tests, or is a program.
type Package struct {
	Path, Dir  string
	Name       string // of one that has tests
	ModulePath string
	Benchmarks map[string]source.Fingerprint // the functions that the user's pattern may select
	Parallel   map[string]bool               // those that seem to call RunParallel
	Err        error                         // it does not build
	Withheld   []string                      // source files that its tree lacks

	isProgram bool
	module    *Module
	binaries  string   // a folder
	linked    sync.Map // by layout
}

// Packages lists those that have benchmarks.
func (m *Module) Packages(ctx context.Context, patterns []string) ([]*Package, error) {
	all, err := m.list(ctx, nil, patterns)
	for _, l := range all {
		if l.Error != nil && len(l.tests()) == 0 && len(l.GoFiles) == 0 {
			return nil, l.Error
		}
	}
	return m.withBenchmarks(all), err
}

// Program returns the one main package that some patterns match. It is built as by go build.
func (m *Module) Program(ctx context.Context, patterns []string) (*Package, error) {
	all, err := m.list(ctx, nil, patterns)
	var programs []string
	var found *Package
	for _, l := range all {
		if l.Error != nil && len(l.GoFiles) == 0 {
			return nil, l.Error
		} else if l.Name == "main" {
			programs, found = append(programs, l.ImportPath), &Package{Path: l.ImportPath, Dir: l.Dir, ModulePath: l.modulePath(), isProgram: true}
		}
	}
	switch {
	case err != nil:
		return nil, err
	case found == nil:
		return nil, fmt.Errorf("there is no main package in %s", strings.Join(patterns, " "))
	case len(programs) > 1:
		return nil, fmt.Errorf("name one main package, of %s", strings.Join(programs, ", "))
	}
	return m.Twin(found), nil
}

func (m *Module) withBenchmarks(all []listed) (found []*Package) {
	for _, l := range all {
		if benchmarks := matching(source.Benchmarks(l.tests()), m.builder.Bench); len(benchmarks) > 0 {
			found = append(found, m.Twin(&Package{Path: l.ImportPath, Dir: l.Dir, ModulePath: l.modulePath(), Benchmarks: benchmarks, Parallel: source.Using(l.tests(), "RunParallel")}))
		}
	}
	return found
}

// Twin returns a package as m builds it. Its binaries serve each pair that it is in.
func (m *Module) Twin(p *Package) *Package {
	if m.packages[p.Path] == nil {
		m.packages[p.Path] = &Package{
			Path: p.Path, Dir: p.Dir, ModulePath: p.ModulePath, Benchmarks: p.Benchmarks, Parallel: p.Parallel, isProgram: p.isProgram,
			module: m, binaries: m.builder.Scratch(),
		}
	}
	return m.packages[p.Path]
}

// Forget removes m's binaries, which for a large program are many gigabytes.
func (m *Module) Forget() {
	for _, p := range m.packages {
		os.RemoveAll(p.binaries)
	}
	clear(m.packages)
}

// matching keeps the benchmark functions that a pattern may select.
func matching(sources map[string]source.Fingerprint, pattern string) map[string]source.Fingerprint {
	top, below, _ := strings.Cut(pattern, "/")
	if re, err := regexp.Compile(top); err == nil && !strings.Contains(below, "|") { // otherwise only package testing can tell
		maps.DeleteFunc(sources, func(name string, _ source.Fingerprint) bool { return !re.MatchString(name) })
	}
	return sources
}
