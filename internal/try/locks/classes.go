package locks

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/wait/deadlock"
)

// A Class is the locks that are one field of a type, or one variable.
//
// But a type may be general: it knows no other lock, and serves many that have nothing to do with each other.
// Then the class includes what has the value of that type. That is found by going outwards from the call of
// Lock: through the selectors of its receiver, from a variable to its value, and from a parameter to the caller.
type Class struct {
	ID      string // "" if it is not known
	Name    string
	Locks   []*Lock // the module's own that it may be
	Foreign int     // frames that come before the first of the module's own
	Wrapped int     // and before the one that tells the class
	// ReadOnly says that the source does nothing with it but read-lock it.
	ReadOnly bool
}

// A generality says how far a type's values are classes of their own.
type generality int

const (
	particular generality = iota // they are all one class
	// A container is a type of which several fields or package variables each have their own. Those are classes.
	// Any other variable may be one of them, so that it has the class of the type.
	container
	general // a lock, a wrapper or a generic type: every variable is a class
)

// A search is the way outwards from one call.
type search struct {
	*Survey
	stack   []Frame
	frame   int // that it has got to
	call    lockCall
	dynamic string // a method that was called through an interface, whose value is yet to be found

	path    []types.Object // the innermost first
	wrapped int            // the frame of the last of them
	outer   generality     // of the type that has the last of them
	typ     *types.Named   // which that is
}

// ClassOf returns the class of the lock that is taken with a stack, the innermost frame first.
func (s *Survey) ClassOf(stack []Frame) Class {
	first := slices.IndexFunc(stack, s.Owns)
	if first < 0 {
		return Class{}
	}
	plain := slices.Clone(stack)
	for i := range plain {
		plain[i].Line = deadlock.SourceLine(plain[i].Line)
	}
	locks := s.Behind("", plain)
	w := &search{Survey: s, stack: stack, outer: general, wrapped: first}
	if first == 0 && w.enter(0) {
		w.receiver()
	}
	if len(w.path) == 0 && len(locks) == 1 { // it is behind an interface, or a Cond
		return Class{ID: fmt.Sprint([]token.Pos{locks[0].declared}), Name: locks[0].Name, Locks: locks, Foreign: first, Wrapped: first}
	}
	return w.class(Class{Locks: locks, Foreign: first, Wrapped: w.wrapped})
}

// class fills in what the path tells.
func (w *search) class(c Class) Class {
	if len(w.path) == 0 {
		return c
	}
	if l := w.declared[w.path[0].Pos()]; l != nil {
		c.Locks = []*Lock{l}
	}
	var positions []token.Pos
	for _, v := range w.path {
		_, isVariable := v.(*types.Var)
		positions, c.ReadOnly = append(positions, v.Pos()), c.ReadOnly || isVariable && !w.written[v.Pos()]
	}
	if c.Name = w.nameOf(w.path[len(w.path)-1]); w.outer != general {
		c.ID = fmt.Sprint(positions)
	}
	return c
}

func (s *Survey) nameOf(v types.Object) string {
	if l := s.declared[v.Pos()]; l != nil {
		return l.Name
	}
	name := s.describe(&Variable{Name: v.Name(), declared: v.Pos()}).Name
	if _, isFunction := v.(*types.Func); isFunction {
		return strings.Replace(name, "."+v.Name()+"."+v.Name(), "."+v.Name(), 1) + "()"
	}
	return name
}

// enter moves to a frame, and reports whether its call is known.
func (w *search) enter(frame int) (known bool) {
	if frame < len(w.stack) {
		w.frame = frame
		w.call, known = w.calls[line{w.stack[frame].File, w.stack[frame].Line}]
	}
	return known
}

// receiver goes on from the receiver of the present call.
func (w *search) receiver() {
	if selector, ok := w.call.Fun.(*ast.SelectorExpr); ok && w.call.Selections[selector] != nil {
		w.follow(selector)
	}
}

// follow goes on from an expression.
func (w *search) follow(expr ast.Expr) {
	if t := w.call.TypeOf(expr); w.dynamic != "" && t != nil && !types.IsInterface(t) {
		selection, found := types.LookupSelection(t, true, nil, w.dynamic)
		if w.dynamic = ""; found && !w.through(&selection) {
			return
		}
	}
	switch expr := ast.Unparen(expr).(type) {
	case *ast.StarExpr:
		w.follow(expr.X)
	case *ast.UnaryExpr:
		w.follow(expr.X)
	case *ast.IndexExpr:
		w.follow(expr.X)
	case *ast.SelectorExpr:
		w.selector(expr)
	case *ast.Ident:
		if v, ok := w.call.ObjectOf(expr).(*types.Var); ok {
			w.variable(v)
		}
	case *ast.CallExpr:
		w.result(expr)
	}
}

func (w *search) selector(expr *ast.SelectorExpr) {
	selection := w.call.Selections[expr]
	if selection == nil { // it names a package
		w.follow(expr.Sel)
		return
	}
	if selection.Kind() == types.MethodVal && types.IsInterface(selection.Recv()) {
		w.dynamic = expr.Sel.Name
	}
	if w.through(selection) {
		w.follow(expr.X)
	}
}

// through adds the fields of a selection, and reports whether the search goes on.
func (w *search) through(selection *types.Selection) bool {
	for _, f := range slices.Backward(fieldsIn(selection)) {
		if !w.add(f.Var) {
			return false
		}
		if w.outer, w.typ = w.generalityOf(f), namedIn(f.of); w.outer == particular {
			return false
		}
	}
	return true
}

// add makes a variable part of the class, if it tells one value of the present type from the others.
// An interface or a Cond does not, since the lock that it has is also taken by its own name.
func (w *search) add(v *types.Var) bool {
	if isHolder(v.Type()) && !w.bearsLock(v.Type()) || w.outer == container && !w.owners[w.typ.Obj().Pos()][v.Pos()] {
		return false
	}
	w.path, w.wrapped, w.outer = append(w.path, v), w.frame, particular
	return true
}

// wrapperName matches the names of the types that are locks, whatever else they have.
var wrapperName = regexp.MustCompile(`Mutex|Lock|^(?:rw)?mutex|^(?:rw|spin)?lock`)

// generalityOf returns that of the type that has a field.
func (s *Survey) generalityOf(f field) generality {
	named := namedIn(f.of)
	if named == nil {
		return particular
	}
	// What a generic type holds is not its own knowledge, so its fields are taken as they are declared.
	declared, _ := named.Origin().Underlying().(*types.Struct)
	for other := range declared.Fields() {
		if other.Pos() != f.Pos() && s.bearsLock(other.Type()) && !s.isLock(other.Type()) {
			return particular
		}
	}
	isWrapper := hasMethod(named, "Lock") && (declared.NumFields() == 1 || wrapperName.MatchString(named.Obj().Name()))
	switch {
	case isWrapper || named.TypeArgs().Len() > 0:
		return general
	case len(s.owners[named.Obj().Pos()]) > 1:
		return container
	}
	return particular
}

func (w *search) variable(v *types.Var) {
	switch value := w.defined[v.Pos()]; {
	case isShared(v):
		w.add(v)
	case v.Kind() == types.ParamVar || v.Kind() == types.RecvVar:
		w.parameter(v)
	case value != nil && !isNew(value):
		w.follow(value)
	case w.outer == general:
		w.add(v)
	}
}

// parameter goes on from the caller's argument.
func (w *search) parameter(v *types.Var) {
	i := slices.IndexFunc(w.call.functions, func(f ast.Node) bool { return f.Pos() <= v.Pos() && v.Pos() < f.End() })
	if i < 0 {
		return
	}
	declaration, ok := w.call.functions[i].(*ast.FuncDecl)
	if !ok {
		return
	}
	declared := w.call.Defs[declaration.Name].(*types.Func).Signature()
	// Where a literal has the parameter of the function around it, that function's frame may be further out.
	for frame := w.frame + 1; frame < len(w.stack); frame++ {
		if !w.enter(frame) {
			continue
		}
		callee, ok := w.call.Uses[lastWord(w.call.Fun)].(*types.Func)
		if !ok || callee.Name() != declaration.Name.Name || !strings.HasSuffix(w.stack[frame-1].Function, callee.Name()) && callee.Pos() != declaration.Name.Pos() {
			continue
		}
		at := slices.Index(slices.Collect(declared.Params().Variables()), v)
		if v.Kind() == types.RecvVar {
			w.receiver()
		} else if at >= 0 && at < len(w.call.Args) && !declared.Variadic() {
			w.follow(w.call.Args[at])
		}
		return
	}
}

// result goes on from a call. All that one function returns is one class, as the locks of a table are.
func (w *search) result(call *ast.CallExpr) {
	callee, ok := w.call.Uses[lastWord(call.Fun)].(*types.Func)
	switch {
	case !ok:
	case callee.Name() == "RLocker":
		w.follow(call.Fun)
	case w.outer == general && !isNew(call):
		w.path, w.wrapped, w.outer = append(w.path, callee), w.frame, particular
	}
}
