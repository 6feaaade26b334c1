package locks

import (
	"go/ast"
	"go/types"

	"golang.org/x/tools/go/packages"
)

// An Unnamed is a place that makes a lock which no field or variable is declared for, as one in a sync.Map.
type Unnamed struct {
	Position string
	Package  string
	Group    *Group
}

// Unnamed lists them.
func (s *Survey) Unnamed() (all []Unnamed) {
	for _, m := range s.mentions {
		if len(m.group.Locks) == 0 && makes(s.checked[m.file], m.expr) {
			all = append(all, Unnamed{s.where(m.expr.Pos()), m.file.pkg.PkgPath, m.group})
		}
	}
	return all
}

// makes reports whether a type is that of a literal, or of what new or make returns.
func makes(c checked, typ ast.Expr) (found bool) {
	ast.PreorderStack(c.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		for i, child := len(stack)-1, node; node == typ && passesTypeOn(c, stack[i], child); i, child = i-1, stack[i] {
			switch stack[i].(type) {
			case *ast.StarExpr:
				return false
			case *ast.CompositeLit, *ast.CallExpr:
				found = true
			}
		}
		return node.Pos() <= typ.Pos() && typ.Pos() < node.End()
	})
	return found
}

// PackageOf returns the import path of the package that declares a lock.
func (p *Program) PackageOf(l *Lock) string { return p.fileAt(l.declared).pkg.PkgPath }

// Linked returns the import paths of the packages that the tests of some others link.
// It also counts the locks that those of other modules declare in their types and variables, by module.
func (s *Survey) Linked(tested []string) (paths map[string]bool, foreign map[string]int) {
	var roots []*packages.Package
	for _, path := range tested {
		if root := s.roots[path+".test"]; root != nil {
			roots = append(roots, root)
		}
	}
	paths, foreign = map[string]bool{}, map[string]int{}
	packages.Visit(roots, nil, func(pkg *packages.Package) {
		if m := pkg.Module; !paths[pkg.PkgPath] && m != nil && !m.Main && m.Path != s.library && pkg.Types != nil {
			if n := countLocks(pkg.Types.Scope()); n > 0 {
				foreign[m.Path] += n
			}
		}
		paths[pkg.PkgPath] = true
	})
	return paths, foreign
}

func countLocks(scope *types.Scope) (n int) {
	for _, name := range scope.Names() {
		switch object := scope.Lookup(name).(type) {
		case *types.Var:
			n += locksIn(object.Type())
		case *types.TypeName:
			if !object.IsAlias() {
				n += locksIn(object.Type().Underlying())
			}
		}
	}
	return n
}

// locksIn stops at named types, which are counted where they are declared.
func locksIn(t types.Type) (n int) {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		if kindOf(t.Obj()) != "" {
			return 1
		}
	case *types.Struct:
		for f := range t.Fields() {
			n += locksIn(f.Type())
		}
	case interface{ Elem() types.Type }:
		return locksIn(t.Elem())
	}
	return n
}
