// Package locks finds the locks of package sync that a module declares, and rewrites their types.
//
// A mention is one place where the source names sync.Mutex or sync.RWMutex. Mentions that must
// change together, such as a field's and that of a parameter to which its address goes, form a group.
//
// The type checker finds the groups, so that no rule of the language is repeated here. Each mention
// is given a marker, a type of its own, and the module is checked. An error that names two
// markers joins their groups. An error that names a marker and a type which cannot
// change, because another module declares it, fixes that group. This repeats until nothing changes.
//
//	program.go   loading and checking
//	mentions.go  the mentions, and the names of the locks
//	groups.go    the markers, and the errors that join them
//	uses.go      what a marker's type shows: where each lock is taken, and what no compiler would catch
//	flows.go     where values go, for that
//	rewrite.go   the edits
//	formats.go   the files that a higher go line would break
//
// Three more files tell what the lines of a profile do:
//
//	functions.go  where a frame is
//	accesses.go   the lines that use atomics, channels and fields
//	variables.go  their names, and how to pad them
//
// And four serve the search for deadlocks:
//
//	survey.go   the calls that take locks, and the variables that have them
//	classes.go  which class of lock a stack takes
//	shake.go    the edits that shake the module
//	census.go   the locks that have no name, or are in other modules
package locks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"go/version"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/spinwright/spinwright/internal/notice"
)

// A Kind is the name of a lock's type in package sync.
type Kind string

// The kinds.
const (
	Mutex   Kind = "Mutex"
	RWMutex Kind = "RWMutex"
)

// A Lock is a field or a variable whose type is a lock, or holds some, as an array does.
type Lock struct {
	Name     string // such as pkg.Type.field
	Path     string // the same, with the package's whole import path
	Position token.Position
	Group    *Group

	declared token.Pos
}

// A Group is locks whose types can only change together.
type Group struct {
	Kind     Kind
	Locks    []*Lock        // none, if it is only a parameter's type, say
	Exported bool           // other modules can see the type
	Fixed    *notice.Notice // why it cannot change, or nil

	mentions []*mention
}

// InTests reports whether all its locks are declared in test files.
func (g *Group) InTests() bool {
	return !slices.ContainsFunc(g.Locks, func(l *Lock) bool { return !isTest(l.Position.Filename) })
}

// A Program is the main modules, with their tests.
type Program struct {
	Locks  []*Lock
	Groups []*Group
	// Misread is the first error of the type checker, or "". If the module compiles, a lock may have been missed there.
	Misread string

	relative func(path string) string
	fset     *token.FileSet
	sync     *types.Package
	roots    map[string]*packages.Package // by ID
	own      []*unit                      // each comes after those that it imports
	files    map[string]*file
	mentions []*mention
	sites    map[string][]site // by file name, as a profile has it
	named    map[string]*file  // likewise
	// inPackage has the files by import path. Those of a command are under "main" too.
	inPackage map[string][]*file
	variables map[token.Pos]*Variable
	using     map[[2]string]map[string]bool // the answers of Using
}

// A unit is a package of the main modules, as one build or another has it.
type unit struct {
	*packages.Package
	files []*file
	// whole is set for one unit of each import path, the one with its tests. Only its functions' bodies are checked.
	whole bool
}

// Config says how to load.
type Config struct {
	Dir        string
	Env, Flags []string                 // for the go command
	Except     string                   // a main module that is not the user's
	Relative   func(path string) string // shortens a path for a message
}

// Load finds every lock in the main modules.
func Load(ctx context.Context, c Config) (*Program, error) {
	p := &Program{
		relative: c.Relative, fset: token.NewFileSet(), files: map[string]*file{}, roots: map[string]*packages.Package{},
		sites: map[string][]site{}, named: map[string]*file{}, inPackage: map[string][]*file{}, variables: map[token.Pos]*Variable{},
		using: map[[2]string]map[string]bool{},
	}
	// Dependencies are read from source, since the format of compiled ones changes with the toolchain.
	const mode = packages.NeedName | packages.NeedFiles | packages.NeedCompiledGoFiles | packages.NeedImports |
		packages.NeedDeps | packages.NeedModule | packages.NeedTypes | packages.NeedTypesSizes | packages.NeedSyntax
	roots, err := packages.Load(&packages.Config{
		Context: ctx, Mode: mode, Dir: c.Dir, Env: c.Env, BuildFlags: c.Flags, Tests: true, Fset: p.fset, ParseFile: parseDeclarations,
	}, "work")
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	roots = slices.DeleteFunc(roots, func(pkg *packages.Package) bool { return pkg.Module == nil || pkg.Module.Path == c.Except })
	for _, root := range roots {
		if err := checkLanguage(root.Module); err != nil {
			return nil, err
		}
		p.roots[root.ID] = root
	}
	if err := p.readUnits(roots); err != nil {
		return nil, err
	}
	accesses := newAccessFinder(p)
	problems := p.check(nil, nil, func(c checked) {
		p.findMentions(c)
		accesses.inFile(c)
		findBareFormat(c)
	})
	if accesses.conclude(); len(problems) > 0 {
		p.Misread = p.where(problems[0].Pos) + ": " + problems[0].Msg
	}
	p.nameLocks()
	return p, p.findGroups(ctx)
}

// checkLanguage refuses a module in a Go that is newer than the parser and the type checker here.
func checkLanguage(m *packages.Module) error {
	if language := version.Lang("go" + m.GoVersion); IsNewer(language) {
		return fmt.Errorf("%s is written in %s, which this probe cannot read, since %s built it; build probe again with the module's Go, as by \"GOTOOLCHAIN=%s.0 go install ./cmd/probe\" in Spinwright's folder",
			m.Path, language, runtime.Version(), language)
	}
	return nil
}

// IsNewer reports whether a release of Go has a newer language than the one that built this program.
func IsNewer(release string) bool {
	known := build.Default.ReleaseTags[len(build.Default.ReleaseTags)-1]
	return version.Compare(version.Lang(release), known) > 0
}

func parseDeclarations(fset *token.FileSet, path string, source []byte) (*ast.File, error) {
	f, err := parser.ParseFile(fset, path, source, parser.SkipObjectResolution)
	if f != nil {
		for _, decl := range f.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok {
				function.Body = nil
			}
		}
	}
	return f, err
}

func (p *Program) readUnits(roots []*packages.Package) (err error) {
	largest := map[string]*unit{}
	packages.Visit(roots, nil, func(pkg *packages.Package) {
		if pkg.PkgPath == "sync" {
			p.sync = pkg.Types
		}
		if pkg.Module == nil || !pkg.Module.Main || pkg.Name == "main" && strings.HasSuffix(pkg.ID, ".test") {
			return
		}
		u := &unit{Package: pkg}
		for _, path := range pkg.GoFiles {
			f, readErr := p.readFile(path, pkg)
			if err = errors.Join(err, readErr); readErr == nil {
				u.files = append(u.files, f)
			}
		}
		if other := largest[u.PkgPath]; other == nil || len(u.files) > len(other.files) {
			largest[u.PkgPath] = u
		}
		p.own = append(p.own, u)
	})
	for _, u := range largest {
		u.whole = true
	}
	return err
}

// TestsLink reports whether the tests of one package link another.
func (p *Program) TestsLink(tested, path string) bool {
	return p.links(p.roots[tested+".test"], func(linked string) bool { return linked == path })
}

// Imports reports whether a main module, or any of them for nil, imports a package of another module.
func (p *Program) Imports(main *packages.Module, module string) bool {
	for _, u := range p.own {
		for _, imported := range u.Imports {
			if (main == nil || u.Module.Path == main.Path) && imported.Module != nil && imported.Module.Path == module {
				return true
			}
		}
	}
	return false
}

// TestsUse reports whether the tests of a package link any part of these groups.
func (p *Program) TestsUse(tested string, groups []*Group) bool {
	return p.links(p.roots[tested+".test"], declares(groups))
}

// Users lists the packages that link any part of these groups, or whose tests do.
func (p *Program) Users(groups []*Group) (paths []string) {
	for id, root := range p.roots {
		if id == root.PkgPath && p.roots[strings.TrimSuffix(id, ".test")] != nil && p.links(root, declares(groups)) {
			paths = append(paths, strings.TrimSuffix(id, ".test"))
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func declares(groups []*Group) func(path string) bool {
	paths := map[string]bool{}
	for _, g := range groups {
		for _, m := range g.mentions {
			paths[m.file.pkg.PkgPath] = true
		}
	}
	return func(path string) bool { return paths[path] }
}

func (p *Program) links(root *packages.Package, wanted func(path string) bool) (found bool) {
	if root != nil {
		packages.Visit([]*packages.Package{root}, func(pkg *packages.Package) bool {
			found = found || wanted(pkg.PkgPath)
			return !found
		}, nil)
	}
	return found
}

// Unseen lists the files that the build leaves out, such as other platforms', in the packages of these groups.
// Only those that may name a lock's type count.
func (p *Program) Unseen(groups []*Group) (paths []string) {
	for _, g := range groups {
		for _, m := range g.mentions {
			for _, path := range m.file.pkg.IgnoredFiles {
				if source, err := os.ReadFile(path); err == nil && strings.Contains(string(source), string(g.Kind)) {
					paths = append(paths, p.relative(path))
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (p *Program) readFile(path string, pkg *packages.Package) (*file, error) {
	if f := p.files[path]; f != nil {
		return f, nil
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path, source: source, pkg: pkg}
	f.syntax = p.parse(path, source)
	p.files[path] = f
	for _, name := range f.profileNames(path) {
		p.named[name] = f
	}
	p.inPackage[pkg.PkgPath] = append(p.inPackage[pkg.PkgPath], f)
	if pkg.Name == "main" {
		p.inPackage["main"] = append(p.inPackage["main"], f)
	}
	p.findFunctions(f)
	return f, nil
}

// parse leaves errors to the compiler, which may know a newer Go than this parser does.
func (p *Program) parse(path string, source []byte) *ast.File {
	f, _ := parser.ParseFile(p.fset, path, source, parser.SkipObjectResolution)
	return f
}

type importer func(path string) (*types.Package, error)

func (i importer) Import(path string) (*types.Package, error) { return i(path) }

// A checked is a file with what the type checker found.
type checked struct {
	*types.Info
	file   *file
	syntax *ast.File
	pkg    *types.Package
}

// check checks the main modules with some files replaced, and some more packages. It calls visit for each file.
func (p *Program) check(replaced map[*file]*ast.File, more map[string]*types.Package, visit func(checked)) (problems []types.Error) {
	done := map[string]*types.Package{}
	for _, u := range p.own {
		config := types.Config{
			IgnoreFuncBodies: !u.whole, FakeImportC: true, Sizes: u.TypesSizes,
			Error: func(err error) {
				if problem, ok := errors.AsType[types.Error](err); ok && u.whole {
					problems = append(problems, problem)
				}
			},
			Importer: importer(func(path string) (*types.Package, error) {
				if imported := u.Imports[path]; imported != nil && imported.Types != nil {
					return cmp.Or(done[imported.ID], imported.Types), nil
				} else if more[path] != nil {
					return more[path], nil
				}
				return nil, fmt.Errorf("no package %s", path)
			}),
		}
		var info *types.Info
		if u.whole && visit != nil {
			info = &types.Info{
				Types: map[ast.Expr]types.TypeAndValue{}, Defs: map[*ast.Ident]types.Object{},
				Uses: map[*ast.Ident]types.Object{}, Implicits: map[ast.Node]types.Object{}, Selections: map[*ast.SelectorExpr]*types.Selection{},
			}
		}
		var syntax []*ast.File
		for _, f := range u.files {
			syntax = append(syntax, cmp.Or(replaced[f], f.syntax))
		}
		done[u.ID], _ = config.Check(u.PkgPath, p.fset, syntax, info) // config.Error has them all
		for i, f := range u.files {
			if info != nil {
				visit(checked{info, f, syntax[i], done[u.ID]})
			}
		}
	}
	return problems
}

// where gives a position for a message.
func (p *Program) where(pos token.Pos) string {
	at := p.fset.Position(pos)
	return fmt.Sprintf("%s:%d", p.relative(at.Filename), at.Line)
}

func (p *Program) line(pos token.Pos) int { return p.fset.Position(pos).Line }
