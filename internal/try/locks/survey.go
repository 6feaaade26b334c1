package locks

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// A Survey is what the search for deadlocks needs of the source: where to shake it (shake.go),
// and which class of lock each call takes (classes.go).
type Survey struct {
	*Program
	library string // the module path of our own locks
	watch   string // the import path of the package that the edits call

	checked map[*file]checked
	edits   map[*file][]edit
	sites   int // of shaking

	calls    map[line]lockCall
	defined  map[token.Pos]ast.Expr           // the value that a local variable is declared with
	owners   map[token.Pos]map[token.Pos]bool // by type: the fields and package variables that have one of their own
	written  map[token.Pos]bool               // variables that are used for anything but read-locking
	bearers  map[types.Type]bool              // the answers of bearsLock
	declared map[token.Pos]*Lock
}

// A line is one of a file, as a stack has it.
type line struct {
	file   string
	number int
}

// A lockCall is one that takes a lock, or passes on something that has one.
type lockCall struct {
	*ast.CallExpr
	checked
	functions []ast.Node // that it is in, the innermost first
}

// Survey reads the module again.
func (p *Program) Survey(library, watch string) *Survey {
	s := &Survey{
		Program: p, library: library, watch: watch, checked: map[*file]checked{}, edits: map[*file][]edit{}, calls: map[line]lockCall{},
		defined: map[token.Pos]ast.Expr{}, owners: map[token.Pos]map[token.Pos]bool{}, written: map[token.Pos]bool{},
		bearers: map[types.Type]bool{}, declared: map[token.Pos]*Lock{},
	}
	for _, l := range p.Locks {
		s.declared[l.declared] = l
	}
	p.check(nil, nil, func(c checked) {
		s.checked[c.file] = c
		s.addShakes(c)
		s.readVariables(c)
		s.listCalls(c)
	})
	return s
}

// Overlay is that of the Program, with the calls of package watch.
func (s *Survey) Overlay(swaps Swaps) map[string][]byte {
	return s.witnessed(s.rewrite(swaps.typeOf, true, s.edits))
}

// isLock reports whether a type is a lock of package sync or of ours, or points to one.
func (s *Survey) isLock(t types.Type) bool {
	named := namedIn(t)
	if named == nil || named.Obj().Pkg() == nil {
		return false
	}
	path := named.Obj().Pkg().Path()
	return kindOf(named.Obj()) != "" || (path == s.library+"/tas" || path == s.library+"/lwlock") && hasMethod(named, "Lock")
}

// namedIn returns the named type that t is or points to, or nil.
func namedIn(t types.Type) *types.Named {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, _ := types.Unalias(t).(*types.Named)
	return named
}

func hasMethod(t types.Type, name string) bool {
	found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
	_, is := found.(*types.Func)
	return is
}

// bearsLock reports whether a lock of the module can be reached from a type, by fields and elements.
func (s *Survey) bearsLock(t types.Type) bool {
	if _, known := s.bearers[t]; !known {
		s.bearers[t] = s.reachesLock(t, map[types.Type]bool{})
	}
	return s.bearers[t]
}

func (s *Survey) reachesLock(t types.Type, seen map[types.Type]bool) bool {
	if t == nil || seen[t] {
		return false
	}
	seen[t] = true
	if named, ok := types.Unalias(t).(*types.Named); s.isLock(t) || ok && s.fileAt(named.Obj().Pos()) == nil {
		return s.isLock(t)
	} else if ok {
		t = named.Origin()
	}
	if fields, ok := t.Underlying().(*types.Struct); ok {
		return slices.ContainsFunc(slices.Collect(fields.Fields()), func(f *types.Var) bool { return s.reachesLock(f.Type(), seen) })
	}
	return s.reachesLock(elementOf(t), seen)
}

var (
	writeMethods = []string{"Lock", "TryLock", "LockContext"}
	readMethods  = []string{"RLock", "TryRLock", "RLockContext", "RUnlock", "RLocker"}
)

// takesLock reports whether a call's frame may be needed to tell a lock's class.
func (s *Survey) takesLock(c checked, call *ast.CallExpr) bool {
	passes := func(e ast.Expr) bool { return isHolder(c.TypeOf(e)) || s.bearsLock(c.TypeOf(e)) }
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok && c.Selections[selector] != nil && passes(selector.X) {
		return !strings.HasSuffix(selector.Sel.Name, "Unlock")
	}
	return !c.Types[call.Fun].IsType() && !c.Types[call.Fun].IsBuiltin() && slices.ContainsFunc(call.Args, passes)
}

// listCalls gives each such call a line of its own. A stack has no columns, so
// the second on a line gets a //line directive, which adds deadlock.CallsApart, and so on.
func (s *Survey) listCalls(c checked) {
	var found []lockCall
	ast.PreorderStack(c.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		if expr, ok := node.(*ast.CallExpr); ok && s.takesLock(c, expr) {
			functions := slices.DeleteFunc(slices.Clone(stack), func(n ast.Node) bool { return typeOfFunction(n) == nil })
			slices.Reverse(functions)
			found = append(found, lockCall{expr, c, functions})
		}
		return true
	})
	slices.SortFunc(found, func(a, b lockCall) int { return cmp.Compare(a.Lparen, b.Lparen) })
	const mostOnALine = 1000 // beyond which a line's number would overflow
	before := map[int]int{}
	for _, call := range found {
		at := s.fset.Position(call.Lparen)
		number := at.Line + deadlock.CallsApart*before[at.Line]
		if before[at.Line]++; before[at.Line] > mostOnALine {
			continue
		}
		if number != at.Line {
			s.insert(c.file, call.Lparen, fmt.Sprintf("/*line :%d:1*/", number))
			s.insert(c.file, call.Lparen+1, fmt.Sprintf("/*line :%d:1*/", at.Line))
		}
		for _, name := range c.file.profileNames(at.Filename) {
			s.calls[line{name, number}] = call
		}
	}
}

func (s *Survey) insert(f *file, at token.Pos, text string) {
	s.edits[f] = append(s.edits[f], edit{at, at, text})
}

// typeOfFunction returns nil for a node that is no function.
func typeOfFunction(node ast.Node) *ast.FuncType {
	switch node := node.(type) {
	case *ast.FuncDecl:
		return node.Type
	case *ast.FuncLit:
		return node.Type
	}
	return nil
}

// readVariables fills in defined, owners and written.
func (s *Survey) readVariables(c checked) {
	ast.PreorderStack(c.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.Ident:
			if v, ok := c.Defs[node].(*types.Var); ok {
				if _, isPointer := types.Unalias(v.Type()).(*types.Pointer); !isPointer {
					s.addOwner(v)
				}
			}
			if v, ok := c.Uses[node].(*types.Var); ok && mayWrite(node, stack) {
				s.written[v.Pos()] = true
			}
		case *ast.SelectorExpr:
			for _, f := range embeddedIn(c.Selections[node]) {
				s.written[f.Pos()] = s.written[f.Pos()] || !slices.Contains(readMethods, node.Sel.Name)
			}
		case *ast.RangeStmt:
			if id, ok := node.Value.(*ast.Ident); ok && c.Defs[id] != nil {
				s.defined[id.Pos()] = node.X
			}
		}
		flows(c, node, stack, func(f flow) {
			name := lastWord(f.target)
			if v, ok := c.ObjectOf(name).(*types.Var); ok && isNew(f.value) {
				s.addOwner(v)
			} else if c.Defs[name] != nil {
				s.defined[name.Pos()] = f.value
			}
		})
		return true
	})
}

// mayWrite is false where a variable is only read-locked, or is a key in a literal.
func mayWrite(name *ast.Ident, stack []ast.Node) bool {
	var expr ast.Node = name
	for _, parent := range slices.Backward(stack) {
		switch parent := parent.(type) {
		case *ast.SelectorExpr:
			if parent.X == expr {
				return !slices.Contains(readMethods, parent.Sel.Name)
			}
		case *ast.IndexExpr, *ast.ParenExpr:
		case *ast.KeyValueExpr:
			return parent.Key != expr
		default:
			return true
		}
		expr = parent
	}
	return true
}

func isShared(v *types.Var) bool {
	return v.IsField() || v.Pkg() != nil && v.Parent() == v.Pkg().Scope()
}

func (s *Survey) addOwner(v *types.Var) {
	if named := namedIn(v.Type()); named != nil && isShared(v) {
		if s.owners[named.Obj().Pos()] == nil {
			s.owners[named.Obj().Pos()] = map[token.Pos]bool{}
		}
		s.owners[named.Obj().Pos()][v.Pos()] = true
	}
}

// isNew reports whether an expression makes its value: a literal, or a call of new or of a constructor.
func isNew(expr ast.Expr) bool {
	switch expr := ast.Unparen(expr).(type) {
	case *ast.CompositeLit:
		return true
	case *ast.UnaryExpr:
		return isNew(expr.X)
	case *ast.CallExpr:
		name := strings.ToLower(lastWord(expr.Fun).Name)
		return strings.HasPrefix(name, "new") || strings.HasPrefix(name, "make")
	}
	return false
}

// embeddedIn returns the embedded fields that a selection, which may be nil, goes through without naming them.
func embeddedIn(selection *types.Selection) (fields []field) {
	if selection == nil {
		return nil
	}
	all := fieldsIn(selection)
	return all[:min(len(all), len(selection.Index())-1)]
}

// A field is one step of a selection.
type field struct {
	*types.Var
	of types.Type
}

// fieldsIn returns those that a selection goes through, and ends with, the outermost first.
func fieldsIn(selection *types.Selection) (fields []field) {
	indices, t := selection.Index(), selection.Recv()
	if selection.Kind() != types.FieldVal {
		indices = indices[:len(indices)-1]
	}
	for _, i := range indices {
		if pointer, ok := t.Underlying().(*types.Pointer); ok {
			t = pointer.Elem()
		}
		outer, ok := t.Underlying().(*types.Struct)
		if !ok {
			break
		}
		fields, t = append(fields, field{outer.Field(i), t}), outer.Field(i).Type()
	}
	return fields
}
