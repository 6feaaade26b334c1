package locks

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/spinwright/spinwright/internal/notice"
)

// A file is a source file of the main modules.
type file struct {
	path   string
	source []byte
	syntax *ast.File
	pkg    *packages.Package

	functions     []function
	hasBareFormat bool
	accesses      []*access

	mentions []*mention
	imports  map[*types.Package]*importUse
	names    map[string]bool // that a new import may not have
	// embedded has the identifiers that name an embedded lock, by where that is declared.
	embedded map[token.Pos][]*ast.Ident
}

// An importUse counts the uses of an import, so that it can go with the last of them.
type importUse struct {
	spec *ast.ImportSpec
	name string
	uses int
}

// A mention is one place where the source names a lock's type.
type mention struct {
	id       int
	kind     Kind
	file     *file
	expr     ast.Expr
	name     *ast.Ident // the last word of expr, which is the field's name if it is embedded
	embedded bool
	from     *importUse // that expr uses, or nil
	split    *split
	lock     *Lock // that it declares, or nil
	group    *Group
}

// A split is for each name but the last in a declaration such as "a, b sync.Mutex". Each
// has a mention of its own, and if it gets another type than the next, the declaration is cut between them.
type split struct {
	name, nextName *ast.Ident
	next           *mention
	whole          ast.Expr // the type, of which the mention may be a part
	then           string   // follows the type: a field's tag, and the start of the next declaration
}

// kindOf sees through aliases, so each use of "type Mu = sync.Mutex" is a mention.
func kindOf(obj types.Object) Kind {
	if name, ok := obj.(*types.TypeName); ok {
		named, ok := types.Unalias(name.Type()).(*types.Named)
		if ok && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == "sync" {
			if kind := Kind(named.Obj().Name()); kind == Mutex || kind == RWMutex {
				return kind
			}
		}
	}
	return ""
}

func (p *Program) findMentions(c checked) {
	f := c.file
	f.imports, f.names, f.embedded = map[*types.Package]*importUse{}, map[string]bool{}, map[token.Pos][]*ast.Ident{}
	for _, name := range c.pkg.Scope().Names() {
		f.names[name] = true
	}
	byName := map[types.Object]*importUse{}
	for _, spec := range f.syntax.Imports {
		if name := c.PkgNameOf(spec); name != nil {
			byName[name], f.names[name.Name()] = &importUse{spec: spec, name: name.Name()}, true
			if f.imports[name.Imported()] == nil || name.Name() == "." {
				f.imports[name.Imported()] = byName[name]
			}
		}
	}
	ast.PreorderStack(f.syntax, nil, func(node ast.Node, stack []ast.Node) bool {
		id, ok := node.(*ast.Ident)
		if !ok {
			return true
		}
		f.names[id.Name] = true
		obj := c.Uses[id]
		var expr ast.Expr = id
		var from *importUse
		if selector, ok := stack[len(stack)-1].(*ast.SelectorExpr); ok && selector.Sel == id {
			qualifier, _ := selector.X.(*ast.Ident)
			expr, from, stack = selector, byName[c.Uses[qualifier]], stack[:len(stack)-1]
		} else if obj != nil && obj.Pkg() != nil && obj.Parent() == obj.Pkg().Scope() {
			from = f.imports[obj.Pkg()] // with a dot
		}
		if from != nil {
			from.uses++
		}
		if field, ok := obj.(*types.Var); ok && field.Embedded() {
			f.embedded[field.Pos()] = append(f.embedded[field.Pos()], id)
		} else if kind := kindOf(obj); kind != "" {
			p.addMentions(c, mention{kind: kind, file: f, expr: expr, name: id, from: from}, stack)
		}
		return true
	})
}

// addMentions adds one for each name that is declared with it.
func (p *Program) addMentions(c checked, like mention, stack []ast.Node) {
	d := declarationOf(c, like.expr, stack)
	like.embedded = d.embedded
	add := func() *mention {
		m := new(like)
		m.id, m.group = len(p.mentions), &Group{Kind: like.kind, mentions: []*mention{m}}
		m.group.Exported = isPublic(c.file) && !slices.ContainsFunc(d.within, func(name string) bool { return !token.IsExported(name) }) && !d.local
		p.mentions, c.file.mentions = append(p.mentions, m), append(c.file.mentions, m)
		return m
	}
	m := add()
	m.group.Fixed = p.objection(c, like.expr, d, stack)
	for i, name := range d.names {
		if i > 0 && p.canSplit(c, d) {
			previous := m
			m = add()
			previous.split = &split{d.names[i-1], name, m, d.whole, d.then}
			m.group.Fixed = previous.group.Fixed
		}
		lock := &Lock{Name: strings.Join(append(slices.Clone(d.within), name.Name), "."), Position: p.fset.Position(name.Pos()), declared: name.Pos()}
		lock.Path = c.pkg.Path() + "." + lock.Name
		lock.Name = c.pkg.Name() + "." + lock.Name
		m.lock, m.group.Locks, p.Locks = cmp.Or(m.lock, lock), append(m.group.Locks, lock), append(p.Locks, lock)
		m.group.Exported = m.group.Exported && name.IsExported()
	}
}

func isPublic(f *file) bool {
	return f.pkg.Name != "main" && !isTest(f.path) && !slices.Contains(strings.Split(f.pkg.PkgPath, "/"), "internal")
}

// A declaration is what a mention gives a type to.
type declaration struct {
	names    []*ast.Ident // none, if it is not a field or a variable
	within   []string     // the types, fields, variables and functions that it is in, outermost first
	local    bool         // to a function's body
	embedded bool
	whole    ast.Expr // the declared type, if the declaration can be cut between its names
	then     string   // as in split
}

func declarationOf(c checked, expr ast.Expr, stack []ast.Node) (d declaration) {
	// Climb out of the pointers, arrays and literals that the mention is in, to what has that type or value.
	at, top := ast.Node(expr), len(stack)-1
	for ; passesTypeOn(c, stack[top], at); top-- {
		at = stack[top]
	}
	switch parent := stack[top].(type) {
	case *ast.Field:
		if _, inStruct := stack[top-2].(*ast.StructType); inStruct {
			d.names, d.whole, d.then = parent.Names, parent.Type, ";"
			if parent.Tag != nil {
				d.then = " " + parent.Tag.Value + ";"
			}
			if d.embedded = len(parent.Names) == 0 && isOrPointsTo(parent.Type, expr); d.embedded {
				d.names = []*ast.Ident{lastWord(expr)}
			} else if len(parent.Names) == 0 {
				d.names = []*ast.Ident{lastWord(parent.Type)}
			}
		}
	case *ast.ValueSpec:
		d.names = namesFor(at, parent)
		if len(parent.Values) == 0 {
			d.whole, d.then = parent.Type, ";"
			if decl, ok := stack[top-1].(*ast.GenDecl); ok && !decl.Lparen.IsValid() {
				d.then = "; var"
			}
		}
	case *ast.AssignStmt:
		if i := slices.IndexFunc(parent.Rhs, func(e ast.Expr) bool { return e == at }); i >= 0 && parent.Tok == token.DEFINE {
			d.names = []*ast.Ident{lastWord(parent.Lhs[i])}
		}
	case *ast.TypeSpec:
		if !parent.Assign.IsValid() {
			d.names = []*ast.Ident{parent.Name}
		}
	}
	if !slices.ContainsFunc(d.names, func(name *ast.Ident) bool { return name.Name != "_" }) {
		d.names = nil
	}
	if len(d.names) == 0 {
		top++
	}
	d.within, d.local = enclosingNames(stack[:top])
	return d
}

func passesTypeOn(c checked, parent, child ast.Node) bool {
	switch parent := parent.(type) {
	case *ast.StarExpr, *ast.ParenExpr, *ast.UnaryExpr, *ast.MapType, *ast.ChanType:
		return true
	case *ast.ArrayType:
		return parent.Elt == child
	case *ast.CompositeLit:
		return parent.Type == child
	case *ast.IndexExpr:
		return c.Types[parent].IsType()
	case *ast.IndexListExpr:
		return c.Types[parent].IsType()
	case *ast.CallExpr: // new and make
		return c.Types[parent.Fun].IsBuiltin() && c.Types[parent].Value == nil
	}
	return false
}

func namesFor(at ast.Node, spec *ast.ValueSpec) []*ast.Ident {
	if spec.Type == at {
		return spec.Names
	}
	if i := slices.IndexFunc(spec.Values, func(e ast.Expr) bool { return e == at }); i >= 0 && spec.Type == nil {
		return spec.Names[i : i+1]
	}
	return nil
}

func isOrPointsTo(outer, inner ast.Expr) bool {
	pointer, ok := outer.(*ast.StarExpr)
	return outer == inner || ok && pointer.X == inner
}

// lastWord returns the name of a type or a variable, without its package or its type arguments.
func lastWord(expr ast.Expr) *ast.Ident {
	switch expr := expr.(type) {
	case *ast.Ident:
		return expr
	case *ast.SelectorExpr:
		return expr.Sel
	case *ast.StarExpr:
		return lastWord(expr.X)
	case *ast.ParenExpr:
		return lastWord(expr.X)
	case *ast.IndexExpr:
		return lastWord(expr.X)
	case *ast.IndexListExpr:
		return lastWord(expr.X)
	}
	return ast.NewIdent("_")
}

func enclosingNames(stack []ast.Node) (names []string, local bool) {
	for i, node := range stack {
		switch node := node.(type) {
		case *ast.FuncDecl:
			if node.Recv != nil && len(node.Recv.List) > 0 {
				names = append(names, lastWord(node.Recv.List[0].Type).Name)
			}
			names = append(names, node.Name.Name)
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			names = append(names, node.Names[0].Name)
		case *ast.AssignStmt:
			names = append(names, lastWord(node.Lhs[0]).Name)
		case *ast.Field:
			if _, isParameter := stack[i-2].(*ast.FuncType); !isParameter && len(node.Names) > 0 {
				names = append(names, node.Names[0].Name)
			}
		case *ast.BlockStmt:
			local = true
		}
	}
	return names, local
}

// canSplit wants a type that can be written twice: on one line, and with no other mention in it.
func (p *Program) canSplit(c checked, d declaration) bool {
	if d.whole == nil || p.fset.Position(d.whole.Pos()).Line != p.fset.Position(d.whole.End()).Line || strings.Contains(d.then, "\n") {
		return false
	}
	count := 0
	for node := range ast.Preorder(d.whole) {
		if id, ok := node.(*ast.Ident); ok && kindOf(c.Uses[id]) != "" {
			count++
		}
	}
	return count == 1
}

// ourMethods are those that our types have and sync's do not.
var ourMethods = map[Kind][]string{Mutex: {"LockContext", "AssertHeld"}, RWMutex: {"LockContext", "RLockContext"}}

// objection says why a mention cannot change, going by where it stands, or returns "".
func (p *Program) objection(c checked, expr ast.Expr, d declaration, stack []ast.Node) *notice.Notice {
	if spec, ok := stack[len(stack)-1].(*ast.TypeSpec); ok && !spec.Assign.IsValid() {
		return &notice.Notice{Kind: notice.DefinesType, Place: p.where(expr.Pos())}
	}
	for _, node := range slices.Backward(stack) {
		if outer, ok := node.(*ast.StructType); ok && d.embedded && c.TypeOf(outer) != nil {
			for _, name := range ourMethods[kindOf(c.Uses[lastWord(expr)])] {
				if hidden, index, _ := types.LookupFieldOrMethod(c.TypeOf(outer), true, c.pkg, name); hidden != nil && len(index) > 1 {
					return &notice.Notice{Kind: notice.HidesMethod, Name: name, Place: p.where(hidden.Pos())}
				}
			}
			break
		}
	}
	return nil
}

// nameLocks puts the locks in the order of the source, and makes their names differ.
func (p *Program) nameLocks() {
	slices.SortStableFunc(p.Locks, func(a, b *Lock) int {
		return cmp.Or(cmp.Compare(a.Position.Filename, b.Position.Filename), a.Position.Offset-b.Position.Offset)
	})
	paths := map[string][]string{}
	for _, l := range p.Locks {
		if !slices.Contains(paths[l.Name], l.Path) {
			paths[l.Name] = append(paths[l.Name], l.Path)
		}
	}
	count := map[string]int{}
	for _, l := range p.Locks {
		if len(paths[l.Name]) > 1 { // two packages have one name
			l.Name = l.Path
		}
		if count[l.Name]++; count[l.Name] > 1 { // as two variables of one function may
			suffix := fmt.Sprint("#", count[l.Name])
			l.Name, l.Path = l.Name+suffix, l.Path+suffix
		}
	}
}

// Named returns the lock with a name, or the only one whose name ends so.
func (p *Program) Named(name string) (*Lock, error) {
	var ending, alike []string
	var found *Lock
	for _, l := range p.Locks {
		switch {
		case l.Name == name || l.Path == name:
			return l, nil
		case strings.HasSuffix(l.Name, "."+name) || strings.HasSuffix(l.Path, "/"+name):
			found, ending = l, append(ending, l.Name)
		case strings.EqualFold(path.Ext("."+l.Name), path.Ext("."+name)):
			alike = append(alike, l.Name)
		}
	}
	const mostNames = 10
	switch {
	case len(ending) == 1:
		return found, nil
	case len(ending) > 1:
		return nil, fmt.Errorf("%q may be any of %s", name, strings.Join(ending[:min(len(ending), mostNames)], ", "))
	case len(p.Locks) == 0:
		return nil, fmt.Errorf("no lock is named %q: the module declares none", name)
	case len(alike) == 0:
		for _, l := range p.Locks {
			alike = append(alike, l.Name)
		}
	}
	return nil, fmt.Errorf("no lock is named %q; among the names are %s", name, strings.Join(alike[:min(len(alike), mostNames)], ", "))
}
