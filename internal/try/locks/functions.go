package locks

import (
	"fmt"
	"go/ast"
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/source"
)

// A Frame is one call in a stack.
type Frame struct {
	Function, File string
	Line           int
	// Drifted is set if the line is from another revision, and so may be a little off.
	Drifted bool
}

// A function is a declared one or a literal.
type function struct {
	name     string // as in a stack, without its package and its receiver's brackets: T.Method.func1
	from, to int    // lines
}

// findFunctions lists the outer ones first.
func (p *Program) findFunctions(f *file) {
	var add func(name, beforeNumber string, node ast.Node, body *ast.BlockStmt)
	add = func(name, beforeNumber string, node ast.Node, body *ast.BlockStmt) {
		f.functions = append(f.functions, function{name, p.line(node.Pos()), p.line(node.End())})
		literals := 0
		ast.Inspect(body, func(inner ast.Node) bool {
			literal, ok := inner.(*ast.FuncLit)
			if ok {
				literals++
				add(fmt.Sprint(name, beforeNumber, literals), ".", literal, literal.Body)
			}
			return !ok
		})
	}
	for _, decl := range f.syntax.Decls {
		if d, ok := decl.(*ast.FuncDecl); ok && d.Body != nil {
			names, _ := enclosingNames([]ast.Node{d})
			add(strings.Join(names, "."), ".func", d, d.Body)
		}
	}
}

// functionAt returns the innermost, or one of that line alone.
func (f *file) functionAt(line int) function {
	for _, fn := range slices.Backward(f.functions) {
		if fn.from <= line && line <= fn.to {
			return fn
		}
	}
	return function{from: line, to: line}
}

// Owns reports whether a frame is in the main modules.
func (p *Program) Owns(frame Frame) bool { return p.named[frame.File] != nil }

// Where gives a frame's position for a message.
func (p *Program) Where(frame Frame) string {
	if f := p.named[frame.File]; f != nil {
		frame.File = p.relative(f.path)
	}
	return fmt.Sprintf("%s:%d", frame.File, frame.Line)
}

var decoration = regexp.MustCompile(`\[.*\]|[(*)]`)

// SplitName returns the import path in a function's name, and the rest.
func SplitName(function string) (pkg, name string) {
	folder, last := path.Split(decoration.ReplaceAllString(function, ""))
	base, name, _ := strings.Cut(last, ".")
	if unescaped, err := url.PathUnescape(base); err == nil { // a dot in it is %2e
		base = unescaped
	}
	return folder + base, name
}

// Place finds a frame of a program that was built elsewhere, perhaps from another revision. It goes by the function's
// name, and by how far the line is from startLine, where the function began. That may be zero. Failing that, a literal goes by its file's name.
func (p *Program) Place(frame Frame, startLine int) (placed Frame, byName bool) {
	pkg, name := SplitName(frame.Function)
	const nameScore = 1000 // more than any path has elements
	var best *file
	var bestScore, line int
	for _, f := range p.inPackage[pkg] {
		// Every command is "main", so the folders tell them apart.
		score, at := commonElements(filepath.ToSlash(f.path), frame.File), frame.Line
		i := slices.IndexFunc(f.functions, func(fn function) bool { return fn.name == name })
		switch {
		case i >= 0 && name != "init" && (pkg != "main" || score > 0):
			if score += nameScore; startLine > 0 {
				at += f.functions[i].from - startLine
			}
			at = min(max(at, f.functions[i].from), f.functions[i].to)
		case !byCompiler.MatchString(name):
			continue // it has gone, and its lines are another's now
		}
		if score > bestScore {
			best, bestScore, line = f, score, at
		}
	}
	if best == nil {
		frame.File = path.Base(frame.File) // or it could be taken for one of ours at the same path
		return frame, false
	}
	return Frame{frame.Function, filepath.ToSlash(best.path), line, true}, bestScore >= nameScore
}

// byCompiler matches the names that it gives to literals and wrappers, which change with inlining.
var byCompiler = regexp.MustCompile(`^init\b|\.(?:func|gowrap|deferwrap)\d|-range\d|-fm$`)

// HasPackage reports whether the main modules have the package of a function.
func (p *Program) HasPackage(function string) bool {
	pkg, _ := SplitName(function)
	return len(p.inPackage[pkg]) > 0
}

// commonElements counts those that two paths end with.
func commonElements(a, b string) (n int) {
	for a != "." && a != "/" && path.Base(a) == path.Base(b) {
		a, b, n = path.Dir(a), path.Dir(b), n+1
	}
	return n
}

// Concurrent returns the benchmarks of a package that seem to start goroutines.
func (p *Program) Concurrent(pkg string) map[string]bool { return p.Using(pkg, "RunParallel go Go") }

// Using returns the benchmarks of a package that use any of some words.
func (p *Program) Using(pkg, words string) map[string]bool {
	key := [2]string{pkg, words}
	if p.using[key] == nil {
		var tests []string
		for _, f := range slices.Concat(p.inPackage[pkg], p.inPackage[pkg+"_test"]) {
			if isTest(f.path) {
				tests = append(tests, f.path)
			}
		}
		p.using[key] = source.Using(tests, strings.Fields(words)...)
	}
	return p.using[key]
}

func isTest(path string) bool { return strings.HasSuffix(path, "_test.go") }

// HasConcurrentBenchmark reports whether any package of the main modules has one.
func (p *Program) HasConcurrentBenchmark() bool {
	return slices.ContainsFunc(p.own, func(u *unit) bool { return len(p.Concurrent(strings.TrimSuffix(u.PkgPath, "_test"))) > 0 })
}
