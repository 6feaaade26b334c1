package locks

import (
	"go/ast"
	"go/constant"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/types/typeutil"

	"github.com/spinwright/spinwright/internal/notice"
)

// A Way is how a line uses a variable.
type Way int

// The ways.
const (
	Atomic  Way = iota // writes it with sync/atomic
	Plain              // writes a field or an element without, or loads it with
	Channel            // sends or receives
)

type access struct {
	way      Way
	variable *Variable
	line     int
	// A profiler's interrupt comes after a slow instruction, and so charges the next. That is on one of these lines.
	next []int
}

// An accessFinder reads the module as it is checked.
type accessFinder struct {
	*Program
	checked
	aliases map[types.Object]ast.Expr // p, for p := &x
	// A small function that ends in an access is inlined, and then the next instruction is its caller's.
	endsWith map[token.Pos]*access // by function
	calls    []call
}

type call struct {
	access
	file           *file
	callee, endsIn token.Pos // functions; the second is the caller, if this is its last statement
}

func newAccessFinder(p *Program) *accessFinder {
	return &accessFinder{Program: p, aliases: map[types.Object]ast.Expr{}, endsWith: map[token.Pos]*access{}}
}

func (a *accessFinder) inFile(c checked) {
	a.checked = c
	ast.PreorderStack(c.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.CallExpr:
			a.call(node, stack)
		case *ast.IncDecStmt:
			a.write(node.X, append(stack, node))
		case *ast.AssignStmt:
			for i, target := range node.Lhs {
				if id, ok := target.(*ast.Ident); ok && node.Tok == token.DEFINE && len(node.Rhs) == len(node.Lhs) {
					if address, ok := node.Rhs[i].(*ast.UnaryExpr); ok && address.Op == token.AND {
						a.aliases[a.ObjectOf(id)] = address.X
					}
				}
				a.write(target, append(stack, node))
			}
		case *ast.SendStmt:
			a.channel(node.Chan, stack)
		case *ast.RangeStmt:
			a.channel(node.X, stack)
		case *ast.UnaryExpr:
			if node.Op == token.ARROW {
				a.channel(node.X, stack)
			}
		}
		return true
	})
}

// target returns the field or the variable that an expression is, or is an element of, or nil.
func (a *accessFinder) target(expr ast.Expr) *Variable {
	switch expr := expr.(type) {
	case *ast.ParenExpr:
		return a.target(expr.X)
	case *ast.StarExpr:
		return a.target(expr.X)
	case *ast.UnaryExpr:
		return a.target(expr.X)
	case *ast.CallExpr:
		if a.Types[expr.Fun].IsType() && len(expr.Args) == 1 {
			return a.target(expr.Args[0])
		}
	case *ast.IndexExpr:
		if _, isMap := underlying(a.TypeOf(expr.X)).(*types.Map); !isMap {
			v := a.target(expr.X)
			if v != nil && a.isCrowded(expr) {
				v.Crowded, v.isArray = true, true
			}
			return v
		}
	case *ast.Ident, *ast.SelectorExpr:
		obj := a.ObjectOf(lastWord(expr))
		if aliased := a.aliases[obj]; aliased != nil {
			return a.target(aliased)
		}
		if declared, ok := obj.(*types.Var); ok {
			v := a.variable(declared)
			if field, ok := expr.(*ast.SelectorExpr); ok && a.isCrowded(field.X) {
				v.Crowded = true
			}
			return v
		}
	}
	return nil
}

// isCrowded reports whether an expression is an element that shares a cache line with the next.
func (a *accessFinder) isCrowded(expr ast.Expr) bool {
	if id, ok := expr.(*ast.Ident); ok && a.aliases[a.ObjectOf(id)] != nil {
		expr = a.aliases[a.ObjectOf(id)]
	}
	index, ok := expr.(*ast.IndexExpr)
	if !ok {
		return false
	}
	t := a.TypeOf(index)
	_, isPointer := underlying(t).(*types.Pointer)
	return !isPointer && hasSize(t) && a.file.pkg.TypesSizes.Sizeof(t) < cacheLine
}

// hasSize is false for what did not check, and for what depends on a type parameter.
func hasSize(t types.Type) bool {
	if _, isParameter := types.Unalias(t).(*types.TypeParam); isParameter || t == nil {
		return false
	}
	switch t := t.Underlying().(type) {
	case *types.Basic:
		return t.Kind() != types.Invalid && t.Info()&types.IsUntyped == 0
	case *types.Array:
		return hasSize(t.Elem())
	case *types.Struct:
		return !slices.ContainsFunc(slices.Collect(t.Fields()), func(field *types.Var) bool { return !hasSize(field.Type()) })
	case *types.Tuple:
		return false
	}
	return true
}

// locate returns an access with only its lines, and the function whose last statement it is in, if any.
func (a *accessFinder) locate(at token.Pos, stack []ast.Node) (located access, endsIn token.Pos) {
	located.line = a.line(at)
	for i := len(stack) - 1; i > 0; i-- {
		var list []ast.Stmt
		switch parent := stack[i-1].(type) {
		case *ast.BlockStmt:
			list = parent.List
		case *ast.CaseClause:
			list = parent.Body
		case *ast.ForStmt, *ast.RangeStmt:
			located.next = append(located.next, a.line(parent.Pos()))
		case *ast.FuncLit:
			located.next = append(located.next, a.line(parent.End()))
			return located, token.NoPos
		case *ast.FuncDecl:
			located.next = append(located.next, a.line(parent.End()))
			return located, parent.Name.Pos()
		}
		if j := slices.IndexFunc(list, func(s ast.Stmt) bool { return s == stack[i] }); j >= 0 && j+1 < len(list) {
			located.next = append(located.next, a.line(list[j+1].Pos()))
			break
		}
	}
	return located, token.NoPos
}

func (a *accessFinder) add(way Way, v *Variable, at token.Pos, stack []ast.Node) {
	found, endsIn := a.locate(at, stack)
	found.way, found.variable = way, v
	a.file.accesses = append(a.file.accesses, &found)
	if endsIn.IsValid() && way != Channel && (a.endsWith[endsIn] == nil || way == Atomic) {
		a.endsWith[endsIn] = &found
	}
}

func (a *accessFinder) write(target ast.Expr, stack []ast.Node) {
	if _, isBare := target.(*ast.Ident); !isBare {
		if v := a.target(target); v != nil {
			a.add(Plain, v, target.Pos(), stack)
		}
	}
}

func (a *accessFinder) channel(expr ast.Expr, stack []ast.Node) {
	if _, ok := underlying(a.TypeOf(expr)).(*types.Chan); !ok {
		return
	}
	v := a.target(expr)
	if v == nil { // such as ctx.Done()
		return
	}
	at := expr.Pos()
	for i, node := range stack {
		if clause, ok := node.(*ast.CommClause); ok && at < clause.Colon {
			selection := stack[i-2].(*ast.SelectStmt)
			a.file.accesses = append(a.file.accesses, &access{way: Channel, variable: v, line: a.line(selection.Pos())})
		}
	}
	a.file.accesses = append(a.file.accesses, &access{way: Channel, variable: v, line: a.line(at)})
}

func (a *accessFinder) call(expr *ast.CallExpr, stack []ast.Node) {
	callee := typeutil.StaticCallee(a.Info, expr)
	if callee == nil || callee.Pkg() == nil {
		return
	}
	if method, ok := expr.Fun.(*ast.SelectorExpr); ok && callee.Pkg().Path() == "sync" {
		a.target(method.X) // which notes whether a lock is crowded
	}
	if callee.Pkg().Path() != "sync/atomic" {
		if len(a.inPackage[callee.Pkg().Path()]) > 0 {
			located, endsIn := a.locate(expr.Lparen, stack)
			a.calls = append(a.calls, call{located, a.file, callee.Pos(), endsIn})
		}
		return
	}
	var v *Variable
	if method, ok := expr.Fun.(*ast.SelectorExpr); ok && callee.Signature().Recv() != nil {
		v = a.target(method.X)
	} else if len(expr.Args) > 0 {
		v = a.target(expr.Args[0])
	}
	switch {
	case v == nil:
	case strings.HasPrefix(callee.Name(), "Load"):
		a.add(Plain, v, expr.Lparen, stack)
	default:
		a.add(Atomic, v, expr.Lparen, stack)
		v.cure = max(v.cure, a.cureFor(callee.Name(), expr, stack))
	}
}

// cureFor says what could take the place of an atomic write. Of several for one variable, the latest kind counts.
func (a *accessFinder) cureFor(operation string, expr *ast.CallExpr, stack []ast.Node) notice.Kind {
	_, isUnused := stack[len(stack)-1].(*ast.ExprStmt)
	if _, isDeferred := stack[len(stack)-1].(*ast.DeferStmt); strings.HasPrefix(operation, "Add") && len(expr.Args) > 0 {
		delta := a.Types[expr.Args[len(expr.Args)-1]].Value
		switch {
		case isUnused || isDeferred:
			return notice.UseCounter
		case delta != nil && constant.Sign(delta) < 0: // and asks whether it was the last
			return notice.UseRCU
		}
		return notice.TakeInBatches
	}
	if _, body := enclosingFunction(a.checked, stack); body != nil && strings.HasPrefix(operation, "CompareAndSwap") {
		for node := range ast.Preorder(body) {
			if id, ok := node.(*ast.Ident); ok && id.Name == "Float64frombits" {
				return notice.UseFloatCounter
			}
		}
	}
	return notice.WriteLessOften
}

// conclude makes an access of each call of a function that ends in one.
func (a *accessFinder) conclude() {
	for found := true; found; {
		found = false
		a.calls = slices.DeleteFunc(a.calls, func(c call) bool {
			last := a.endsWith[c.callee]
			if last == nil {
				return false
			}
			inherited := &access{last.way, last.variable, 0, append(c.next, c.line)}
			c.file.accesses, found = append(c.file.accesses, inherited), true
			if c.endsIn.IsValid() && a.endsWith[c.endsIn] == nil {
				a.endsWith[c.endsIn] = inherited
			}
			return true
		})
	}
}

// Accessed returns the variable that some frames use in one way, or nil. They are the innermost first, of one instruction.
func (p *Program) Accessed(way Way, frames []Frame) *Variable {
	for _, fits := range []func(*access, Frame) bool{
		func(a *access, at Frame) bool { return a.line == at.Line },
		func(a *access, at Frame) bool { return slices.Contains(a.next, at.Line) },
		func(a *access, at Frame) bool {
			const drift = 3 // lines, beyond which a channel's is more likely another's
			return at.Drifted && way == Channel && max(a.line-at.Line, at.Line-a.line) <= drift
		},
	} {
		for _, frame := range frames {
			if f := p.named[frame.File]; f != nil {
				if i := slices.IndexFunc(f.accesses, func(a *access) bool { return a.way == way && fits(a, frame) }); i >= 0 {
					return p.describe(f.accesses[i].variable)
				}
			}
		}
	}
	return nil
}
