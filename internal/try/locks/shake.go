package locks

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"
)

// WatchName is that of package watch in a rewritten file.
const WatchName = "spinwrightWatch"

// addShakes makes a file call package watch: wherever goroutines may meet, where a timer is set, and where a test begins.
func (s *Survey) addShakes(c checked) {
	ast.Inspect(c.syntax, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt:
			s.shakeAmong(c, node.List)
		case *ast.CaseClause:
			s.shakeAmong(c, node.Body)
		case *ast.CommClause:
			s.shakeAmong(c, node.Body)
		case *ast.RangeStmt:
			if isChannel(c, node.X) {
				s.insert(c.file, node.Body.Lbrace+1, s.shake()+";")
			}
		case *ast.CallExpr:
			s.noteTimer(c, node)
		case *ast.FuncDecl:
			if node.Recv == nil && strings.HasPrefix(node.Name.Name, "Test") {
				s.noteTest(c, node.Type, node.Body)
			}
		case *ast.FuncLit:
			s.noteTest(c, node.Type, node.Body)
		}
		return true
	})
	if len(s.edits[c.file]) > 0 {
		s.insert(c.file, c.syntax.Name.End(), fmt.Sprintf("; import %s %q", WatchName, s.watch))
	}
}

// shake returns the call for a new site.
func (s *Survey) shake() string {
	s.sites++
	return fmt.Sprintf("%s.Shake(%d)", WatchName, s.sites)
}

func (s *Survey) shakeAmong(c checked, statements []ast.Stmt) {
	for _, statement := range statements {
		if !meets(c, statement) {
			continue
		}
		s.insert(c.file, statement.Pos(), s.shake()+";")
		if _, starts := statement.(*ast.GoStmt); starts { // so that the new goroutine may come first
			s.insert(c.file, statement.End(), ";"+s.shake())
		}
	}
}

// meetings are the methods of locks, conditions, wait groups and onces, and those of whatever wraps them.
var meetings = slices.Concat(writeMethods, readMethods, strings.Fields("Unlock Wait WaitContext Signal Broadcast Done Go Do"))

// meets reports whether a statement may wait for another goroutine, or wake one. The statements in it do not count.
func meets(c checked, statement ast.Stmt) (found bool) {
	ast.Inspect(statement, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.BlockStmt, *ast.CaseClause, *ast.CommClause, *ast.DeferStmt:
			return false
		case *ast.GoStmt, *ast.SendStmt, *ast.SelectStmt:
			found = true
		case *ast.UnaryExpr:
			found = found || node.Op == token.ARROW
		case *ast.RangeStmt:
			found = found || isChannel(c, node.X)
		case *ast.CallExpr:
			name := lastWord(node.Fun)
			switch callee := c.Uses[name].(type) {
			case *types.Builtin:
				found = found || name.Name == "close"
			case *types.Func:
				found = found || callee.Signature().Recv() != nil && slices.Contains(meetings, name.Name)
			case *types.Var:
				found = found || isNamed(callee.Type(), "context", "CancelFunc")
			}
		}
		return !found
	})
	return found
}

func isChannel(c checked, expr ast.Expr) bool {
	_, is := underlying(c.TypeOf(expr)).(*types.Chan)
	return is
}

func isNamed(t types.Type, pkg, name string) bool {
	named := namedIn(t)
	return named != nil && named.Obj().Pkg() != nil && named.Obj().Pkg().Path() == pkg && named.Obj().Name() == name
}

// timers has, for each function that sets one, which argument is the time, and the function of package watch that takes that.
var timers = map[string]struct {
	argument int
	through  string
}{
	"time.After": {0, "Timer"}, "time.NewTimer": {0, "Timer"}, "(*time.Timer).Reset": {0, "Timer"}, "time.AfterFunc": {0, "AfterFunc"},
	"time.Tick": {0, "Timer"}, "time.NewTicker": {0, "Timer"}, "(*time.Ticker).Reset": {0, "Timer"},
	"context.WithTimeout": {1, "Timer"}, "context.WithTimeoutCause": {1, "Timer"},
	"context.WithDeadline": {1, "Deadline"}, "context.WithDeadlineCause": {1, "Deadline"},
}

func (s *Survey) noteTimer(c checked, call *ast.CallExpr) {
	callee, ok := c.Uses[lastWord(call.Fun)].(*types.Func)
	if !ok {
		return
	}
	// The count differs for a method expression, and where one call gives all the arguments.
	if timer, sets := timers[callee.FullName()]; sets && len(call.Args) == callee.Signature().Params().Len() {
		s.insert(c.file, call.Args[timer.argument].Pos(), WatchName+"."+timer.through+"(")
		s.insert(c.file, call.Args[timer.argument].End(), ")")
	}
}

// noteTest takes any function with a test's signature, and gives its parameter a name if it has none.
func (s *Survey) noteTest(c checked, signature *ast.FuncType, body *ast.BlockStmt) {
	parameters := signature.Params
	if body == nil || parameters.NumFields() != 1 || signature.Results != nil || !isTest(c.file.path) {
		return
	}
	t := parameters.List[0]
	if _, isPointer := t.Type.(*ast.StarExpr); !isPointer || !isNamed(c.TypeOf(t.Type), "testing", "T") {
		return
	}
	name := "spinwrightT"
	switch {
	case len(t.Names) == 0:
		s.insert(c.file, t.Pos(), name+" ")
	case t.Names[0].Name == "_":
		s.insert(c.file, t.Pos(), name)
		name += "_"
	default:
		name = t.Names[0].Name
	}
	s.insert(c.file, body.Lbrace+1, fmt.Sprintf("%s.Begin(%s);", WatchName, name))
}

// HasExamples reports whether the tests of a package include any.
func (p *Program) HasExamples(pkg string) bool {
	return slices.ContainsFunc(slices.Concat(p.inPackage[pkg], p.inPackage[pkg+"_test"]), func(f *file) bool {
		return isTest(f.path) && slices.ContainsFunc(f.functions, func(fn function) bool { return strings.HasPrefix(fn.name, "Example") })
	})
}
