package locks

import (
	"bytes"
	"cmp"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"hash/crc32"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/tools/go/ast/astutil"
	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/imports"
)

// A Type is what a group is given. The zero value leaves it as it is.
type Type struct {
	Path string // of its package, which has the name of the last element
	Name string
}

func (t Type) String() string { return path.Base(t.Path) + "." + t.Name }

// Swaps say which groups change, and to what.
type Swaps map[*Group]Type

func (s Swaps) typeOf(m *mention) Type { return s[m.group] }

// Overlay returns the new source of each file that changes, by its path. Every line keeps
// its number, so that stacks and profiles point into the files as they are.
func (p *Program) Overlay(swaps Swaps) map[string][]byte {
	return p.witnessed(p.rewrite(swaps.typeOf, true, nil))
}

// witnessed makes an overlay that cannot be dropped in silence, as it is by a tool that reads the files on disk.
// Each changed file declares a constant, which a new file beside it needs. So a build either has the change, or fails.
func (p *Program) witnessed(changed map[*file][]byte) map[string][]byte {
	overlay := map[string][]byte{}
	for f, source := range changed {
		witness, suffix := fmt.Sprintf("spinwrightChanged%x", crc32.ChecksumIEEE([]byte(filepath.Base(f.path)))), ".go"
		if isTest(f.path) {
			suffix = "_test.go"
		}
		overlay[f.path] = fmt.Appendf(source, "\nconst %s = 0\n", witness)
		overlay[filepath.Join(filepath.Dir(f.path), witness+suffix)] = fmt.Appendf(nil, "package %s\n\nconst _ = %s\n", f.syntax.Name.Name, witness)
	}
	return overlay
}

// ModuleOf returns the main module that has a file, or nil.
func (p *Program) ModuleOf(path string) *packages.Module {
	if f := p.files[path]; f != nil {
		return f.pkg.Module
	}
	return nil
}

// A Change is a file before and after.
type Change struct {
	Path     string
	Module   *packages.Module
	Old, New []byte
}

// Changes returns the same edits as a person would make them, formatted, and in the order of their paths.
func (p *Program) Changes(swaps Swaps) (changes []Change, err error) {
	for f, source := range p.rewrite(swaps.typeOf, false, nil) {
		if source, err = tidy(f, source, f.importsFor(swaps.typeOf)); err != nil {
			return nil, fmt.Errorf("rewriting %s: %w", p.relative(f.path), err)
		}
		changes = append(changes, Change{f.path, f.pkg.Module, f.source, source})
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// An edit replaces the source between two positions.
type edit struct {
	from, to token.Pos
	text     string
}

// rewrite changes the imports too if it is asked to, on the lines that are there. It makes some more edits with them.
func (p *Program) rewrite(typeOf func(*mention) Type, withImports bool, more map[*file][]edit) map[*file][]byte {
	renamed := map[token.Pos]string{} // an embedded field has the name of its type
	for _, m := range p.mentions {
		if t := typeOf(m); m.embedded && t.Name != "" && t.Name != m.name.Name {
			renamed[m.name.Pos()] = t.Name
		}
	}
	sources := map[*file][]byte{}
	for _, f := range p.files {
		change := f.importsFor(typeOf)
		edits := slices.Concat(more[f], p.typeEdits(f, typeOf, change.names))
		for declared, name := range renamed {
			for _, id := range f.embedded[declared] {
				edits = append(edits, edit{id.Pos(), id.End(), name})
			}
		}
		if withImports {
			edits = append(edits, change.edits(f)...)
		}
		if len(edits) > 0 {
			sources[f] = p.apply(f, edits)
		}
	}
	return sources
}

func (p *Program) typeEdits(f *file, typeOf func(*mention) Type, packageNames map[string]string) (edits []edit) {
	for _, m := range f.mentions {
		t, text := typeOf(m), p.text(f, m.expr.Pos(), m.expr.End())
		if t.Name != "" {
			if text = t.Name; packageNames[t.Path] != "." {
				text = packageNames[t.Path] + "." + t.Name
			}
		}
		switch s := m.split; {
		case s == nil && t.Name != "":
			edits = append(edits, edit{m.expr.Pos(), m.expr.End(), text})
		case s != nil && t != typeOf(s.next):
			whole := p.text(f, s.whole.Pos(), m.expr.Pos()) + text + p.text(f, m.expr.End(), s.whole.End())
			comma := s.name.End() + token.Pos(bytes.IndexByte([]byte(p.text(f, s.name.End(), s.nextName.Pos())), ','))
			edits = append(edits, edit{comma, comma + 1, " " + whole + s.then})
		}
	}
	return edits
}

func (p *Program) offset(pos token.Pos) int { return p.fset.File(pos).Offset(pos) }

func (p *Program) text(f *file, from, to token.Pos) string {
	return string(f.source[p.offset(from):p.offset(to)])
}

func (p *Program) apply(f *file, edits []edit) (source []byte) {
	slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.from, b.from) })
	done := 0
	for _, e := range edits {
		source = append(append(source, f.source[done:p.offset(e.from)]...), e.text...)
		done = p.offset(e.to)
	}
	return append(source, f.source[done:]...)
}

// An importChange is what a file's new types do to its imports.
type importChange struct {
	names  map[string]string // of the new types' packages in this file, by path
	added  []string          // paths
	unused []*importUse
}

func (f *file) importsFor(typeOf func(*mention) Type) importChange {
	c := importChange{names: map[string]string{}}
	left := map[*importUse]int{}
	for _, m := range f.mentions {
		t := typeOf(m)
		if m.from != nil {
			if _, counted := left[m.from]; !counted {
				left[m.from] = m.from.uses
			}
			if m.split == nil && t.Name != "" {
				left[m.from]--
			} else if m.split != nil && t.Name == "" && typeOf(m.split.next).Name != "" {
				left[m.from]++
			}
		}
		if t.Name == "" || c.names[t.Path] != "" {
			continue
		}
		for imported, use := range f.imports {
			if imported.Path() == t.Path && use.name != "_" {
				c.names[t.Path] = use.name
			}
		}
		if c.names[t.Path] == "" {
			name := path.Base(t.Path)
			for f.names[name] {
				name = "sw" + name
			}
			c.names[t.Path], c.added = name, append(c.added, t.Path)
		}
	}
	maps.DeleteFunc(left, func(_ *importUse, uses int) bool { return uses > 0 })
	c.unused = slices.Collect(maps.Keys(left))
	return c
}

func (c importChange) edits(f *file) (edits []edit) {
	for _, added := range c.added {
		edits = append(edits, edit{f.syntax.Name.End(), f.syntax.Name.End(), fmt.Sprintf("; import %s %q", c.names[added], added)})
	}
	for _, use := range c.unused {
		edits = append(edits, edit{use.spec.Pos(), use.spec.Path.Pos(), "_ "})
	}
	return edits
}

// tidy changes a file's imports, and formats it.
func tidy(f *file, source []byte, c importChange) ([]byte, error) {
	fset := token.NewFileSet()
	syntax, err := parser.ParseFile(fset, f.path, source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	for _, added := range c.added {
		if name := c.names[added]; name == path.Base(added) {
			astutil.AddImport(fset, syntax, added)
		} else {
			astutil.AddNamedImport(fset, syntax, name, added)
		}
	}
	for _, use := range c.unused {
		unused, _ := strconv.Unquote(use.spec.Path.Value) // it has been imported
		astutil.DeleteNamedImport(fset, syntax, cmp.Or(use.spec.Name, new(ast.Ident)).Name, unused)
	}
	var text bytes.Buffer
	if err := format.Node(&text, fset, syntax); err != nil {
		return nil, err
	}
	// This sets the new imports apart from the standard library's.
	source, err = imports.Process(f.path, text.Bytes(), &imports.Options{FormatOnly: true, Comments: true, TabIndent: true, TabWidth: 8})
	if bytes.Contains(f.source, []byte("\r\n")) { // or the change would be to every line
		source = bytes.ReplaceAll(source, []byte("\n"), []byte("\r\n"))
	}
	return source, err
}
