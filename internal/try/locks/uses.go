package locks

import (
	"go/ast"
	"go/token"
	"go/types"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spinwright/spinwright/internal/notice"
)

// A site is where a lock's method may be called from.
type site struct {
	line, lastLine int    // a deferred call is made from any later line of its function
	method         string // or "", where the lock is handed to code that may call any
	sources        *sources
}

// sources are the locks that an expression or a variable may stand for.
type sources struct {
	mentions []*mention
	holders  []token.Pos // variables that hold a lock behind an interface, as a sync.Locker or a sync.Cond does
}

// uses reads the module as it is checked with a marker for each mention.
type uses struct {
	*Program
	checked
	held     map[token.Pos]*sources // by holder
	boxed    map[*mention]bool      // its address is put in an interface
	asserted map[Kind]token.Pos     // an interface is asserted to have such a lock
}

func newUses(p *Program) *uses {
	return &uses{Program: p, held: map[token.Pos]*sources{}, boxed: map[*mention]bool{}, asserted: map[Kind]token.Pos{}}
}

func (u *uses) inFile(c checked) {
	u.checked = c
	ast.PreorderStack(c.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			u.selector(node, stack)
		case *ast.TypeAssertExpr:
			u.assertion(node.Type)
		case *ast.CaseClause:
			for _, expr := range node.List {
				u.assertion(expr)
			}
		case *ast.CallExpr:
			u.call(node)
		}
		flows(c, node, stack, u.flow)
		return true
	})
}

// pointee returns the mention whose marker a type points to, or nil.
func (u *uses) pointee(t types.Type) *mention {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		if named, ok := types.Unalias(pointer.Elem()).(*types.Named); ok {
			return u.markerOf(named.Obj())
		}
	}
	return nil
}

// lockIn returns the mention of the lock that gives a type its Lock method, or nil.
func (u *uses) lockIn(t types.Type) *mention {
	if t == nil {
		return nil
	}
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "Lock")
	return u.markerOf(method)
}

func isHolder(t types.Type) bool {
	if t == nil {
		return false
	}
	for _, name := range []string{"Lock", "RLock", "L"} {
		found, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		if found != nil && (types.IsInterface(t) || name == "L" && found.Pkg().Path() == "sync") {
			return true
		}
	}
	return false
}

// holder returns the variable or field that an expression names, if it is one of ours that may hold a lock.
func (u *uses) holder(expr ast.Expr) *types.Var {
	v, ok := u.ObjectOf(lastWord(expr)).(*types.Var)
	if selector, isSelector := expr.(*ast.SelectorExpr); ok && isSelector && v.Pkg() == u.sync {
		return u.holder(selector.X) // a Cond stands for its L
	}
	return v
}

func (u *uses) sourcesOf(expr ast.Expr) *sources {
	s := new(sources)
	ast.Inspect(expr, func(node ast.Node) bool {
		expr, ok := node.(ast.Expr)
		if !ok {
			return false
		}
		if m := u.lockIn(u.TypeOf(expr)); m != nil {
			s.mentions = append(s.mentions, m)
			return false
		}
		if v := u.holder(expr); v != nil && isHolder(u.TypeOf(expr)) {
			s.holders = append(s.holders, v.Pos())
			return false
		}
		return true
	})
	return s
}

// profileNames returns what a profile may call a file of f's module, without -trimpath and with it.
func (f *file) profileNames(path string) []string {
	names := []string{filepath.ToSlash(path)}
	if rel, err := filepath.Rel(f.pkg.Module.Dir, path); err == nil {
		names = append(names, f.pkg.Module.Path+"/"+filepath.ToSlash(rel))
	}
	return names
}

func (u *uses) addSite(from, to token.Pos, method string, s *sources) {
	if len(s.mentions)+len(s.holders) == 0 {
		return
	}
	at := u.fset.Position(from)
	for _, name := range u.file.profileNames(at.Filename) {
		u.sites[name] = append(u.sites[name], site{at.Line, u.fset.Position(to).Line, method, s})
	}
}

func (u *uses) selector(selector *ast.SelectorExpr, stack []ast.Node) {
	method := selector.Sel.Name
	var s *sources
	switch m := u.markerOf(u.Uses[selector.Sel]); {
	case m != nil && !u.Types[selector].IsType():
		s = &sources{mentions: []*mention{m}}
	case m == nil && slices.Contains([]string{"Lock", "Unlock", "RLock", "RUnlock", "Wait"}, method) && isHolder(u.TypeOf(selector.X)):
		s = u.sourcesOf(selector.X)
	default:
		return
	}
	if method == "Wait" {
		method = ""
	}
	last := selector.Sel.Pos()
	if _, deferred := stack[len(stack)-2].(*ast.DeferStmt); deferred {
		_, body := enclosingFunction(u.checked, stack)
		last = body.End()
	}
	u.addSite(selector.Sel.Pos(), last, method, s)
}

func (u *uses) call(call *ast.CallExpr) {
	for _, arg := range call.Args {
		m := u.pointee(u.TypeOf(arg))
		if m != nil || isHolder(u.TypeOf(arg)) {
			u.addSite(call.Lparen, call.Lparen, "", u.sourcesOf(arg))
		}
		// Such code compiles with any lock, and reads the wrong fields.
		if callee := u.Uses[lastWord(call.Fun)]; m != nil && callee != nil && callee.Pkg() != nil {
			if name := callee.Pkg().Path() + "." + callee.Name(); name == "unsafe.Pointer" || name == "reflect.ValueOf" {
				m.group.fix(&notice.Notice{Kind: notice.Inspected, Place: u.where(call.Pos()), Name: name})
			}
		}
	}
}

// assertion notes the locks in a type that an interface is asserted to have.
func (u *uses) assertion(expr ast.Expr) {
	if expr == nil || !u.Types[expr].IsType() {
		return
	}
	for node := range ast.Preorder(expr) {
		if id, ok := node.(*ast.Ident); ok {
			if m := u.markerOf(u.Uses[id]); m != nil {
				u.asserted[m.kind] = id.Pos()
				u.boxed[m] = true
			}
		}
	}
}

func (u *uses) flow(f flow) {
	if m := u.pointee(u.TypeOf(f.value)); m != nil && types.IsInterface(f.to) {
		u.boxed[m] = true
	}
	v := f.variable
	if f.target != nil {
		v = u.holder(f.target)
	}
	if v == nil || !isHolder(f.to) {
		return
	}
	if u.held[v.Pos()] == nil {
		u.held[v.Pos()] = new(sources)
	}
	held, more := u.held[v.Pos()], u.sourcesOf(f.value)
	held.mentions, held.holders = append(held.mentions, more.mentions...), append(held.holders, more.holders...)
}

// conclude follows each site's holders to their locks, and fixes the locks that an assertion may meet.
func (u *uses) conclude() {
	for _, sites := range u.sites {
		for _, s := range sites {
			seen := map[token.Pos]bool{}
			for todo := s.sources; len(todo.holders) > 0; todo.holders = todo.holders[1:] {
				if held := u.held[todo.holders[0]]; held != nil && !seen[todo.holders[0]] {
					seen[todo.holders[0]] = true
					todo.mentions, todo.holders = append(todo.mentions, held.mentions...), append(todo.holders, held.holders...)
				}
			}
		}
	}
	for m := range u.boxed {
		if at, ok := u.asserted[m.kind]; ok {
			m.group.fix(&notice.Notice{Kind: notice.Asserted, Place: u.where(at), Name: "sync." + string(m.kind)})
		}
	}
}

// Behind returns the locks that a call of a lock's method may be for, given its callers, the innermost first.
// The method "" stands for any.
func (p *Program) Behind(method string, callers []Frame) []*Lock {
	for i, caller := range callers {
		if own := p.Owns(caller) || p.sites[caller.File] != nil; own && i == 0 { // the second is for a //line directive
			return p.at(caller, func(s site) bool { return s.method == method || s.method == "" || method == "" })
		} else if own { // other code took the lock, which is ours only if this line handed it over
			return p.at(caller, func(s site) bool { return s.method == "" })
		}
	}
	return nil
}

func (p *Program) at(caller Frame, fits func(site) bool) []*Lock {
	var exact, deferred, inFunction []*mention
	var around function
	if caller.Drifted {
		around = p.named[caller.File].functionAt(caller.Line)
	}
	for _, s := range p.sites[caller.File] {
		switch {
		case !fits(s):
		case s.line == caller.Line:
			exact = append(exact, s.sources.mentions...)
		case s.line < caller.Line && caller.Line <= s.lastLine:
			deferred = append(deferred, s.sources.mentions...)
		case around.from <= s.line && s.line <= around.to:
			inFunction = append(inFunction, s.sources.mentions...)
		}
	}
	switch only := locksOf(inFunction); {
	case len(exact) > 0:
		return locksOf(exact)
	case len(deferred) == 0 && len(only) == 1: // the line has moved, but no other lock could be meant
		return only
	}
	return locksOf(deferred)
}

func locksOf(mentions []*mention) (found []*Lock) {
	for _, m := range mentions {
		locks := m.group.Locks // a parameter may be any of them
		if m.lock != nil {
			locks = []*Lock{m.lock}
		}
		for _, l := range locks {
			if !slices.Contains(found, l) {
				found = append(found, l)
			}
		}
	}
	return found
}

// Releaser returns the first of an Unlock's callers that is the module's, and is no wrapper that only unlocks.
func (p *Program) Releaser(callers []Frame) Frame {
	return callers[max(0, slices.IndexFunc(callers, func(f Frame) bool { return p.Owns(f) && !unlocks.MatchString(f.Function) }))]
}

var unlocks = regexp.MustCompile(`(?i)\.r?unlock$`)

// Taken returns where the hold began that a frame releases. That is the frame itself, and not found, if the lock was taken in another function.
func (p *Program) Taken(l *Lock, release Frame) (taken Frame, found bool) {
	taken = release
	if f := p.named[release.File]; f != nil {
		from := f.functionAt(release.Line).from
		for _, s := range p.sites[release.File] {
			if (s.method == "Lock" || s.method == "RLock") && from <= s.line && s.line <= release.Line && slices.Contains(locksOf(s.sources.mentions), l) {
				taken.Line, from, found = s.line, s.line, true
			}
		}
	}
	return taken, found
}
