package gobuild

import (
	"crypto/sha256"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A Fingerprint stands for a benchmark's own source: its function, and all that this uses
// in the package's test files. Comments and spacing do not count.
type Fingerprint [sha256.Size]byte

// A declaration is the tokens of all that has one name, which for a type includes its methods.
type declaration struct {
	tokens []string
	uses   []string
}

// readSources returns a fingerprint for each benchmark in a package's test files. The compiler reports their errors.
func readSources(names []string) map[string]Fingerprint {
	declared := map[string]*declaration{}
	var benchmarks []string
	for _, path := range names {
		text, _ := os.ReadFile(path)
		files := token.NewFileSet()
		file, _ := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
		for name, node := range declarations(file) {
			if declared[name] == nil {
				declared[name] = new(declaration)
			}
			start, end := files.Position(node.Pos()).Offset, files.Position(node.End()).Offset
			declared[name].add(text[start:max(start, min(end, len(text)))])
		}
		for _, m := range benchmarkFunc.FindAllSubmatch(text, -1) { // also in a file that does not parse
			benchmarks = append(benchmarks, string(m[1]))
		}
	}
	prints := map[string]Fingerprint{}
	for _, name := range benchmarks {
		prints[name] = fingerprintOf(name, declared)
	}
	return prints
}

var benchmarkFunc = regexp.MustCompile(`\bfunc\s+(Benchmark(?:[^\p{Ll}\s(][\pL\pN_]*)?)\s*\(`)

func declarations(file *ast.File) func(yield func(string, ast.Node) bool) {
	return func(yield func(string, ast.Node) bool) {
		for _, decl := range file.Decls {
			for _, name := range namesIn(decl) {
				if !yield(name.Name, name.node) {
					return
				}
			}
		}
	}
}

type named struct {
	*ast.Ident
	node ast.Node
}

func namesIn(decl ast.Decl) (names []named) {
	switch decl := decl.(type) {
	case *ast.FuncDecl:
		if decl.Recv == nil || len(decl.Recv.List) == 0 {
			return []named{{decl.Name, decl}}
		}
		for node := range ast.Preorder(decl.Recv.List[0].Type) {
			if receiver, ok := node.(*ast.Ident); ok {
				return []named{{receiver, decl}}
			}
		}
	case *ast.GenDecl:
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.TypeSpec:
				names = append(names, named{spec.Name, spec})
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					names = append(names, named{name, spec})
				}
			}
		}
	}
	return slices.DeleteFunc(names, func(n named) bool { return n.Name == "_" })
}

func (d *declaration) add(text []byte) {
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile("", -1, len(text)), text, nil, 0)
	for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
		if kind == token.SEMICOLON || kind == token.COMMA { // they come and go with line breaks
			continue
		}
		d.tokens = append(d.tokens, kind.String(), literal)
		if kind == token.IDENT {
			d.uses = append(d.uses, literal)
		}
	}
}

func fingerprintOf(name string, declared map[string]*declaration) Fingerprint {
	reached := map[string]bool{}
	for todo := []string{name}; len(todo) > 0; todo = todo[1:] {
		if d := declared[todo[0]]; d != nil && !reached[todo[0]] {
			reached[todo[0]], todo = true, append(todo, d.uses...)
		}
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(reached)) {
		hash.Write([]byte(strings.Join(declared[name].tokens, "\x00")))
	}
	return Fingerprint(hash.Sum(nil))
}

// matching keeps the benchmark functions that a pattern may select.
func matching(sources map[string]Fingerprint, pattern string) map[string]Fingerprint {
	top, below, _ := strings.Cut(pattern, "/")
	if re, err := regexp.Compile(top); err == nil && !strings.Contains(below, "|") { // otherwise only package testing can tell
		maps.DeleteFunc(sources, func(name string, _ Fingerprint) bool { return !re.MatchString(name) })
	}
	return sources
}
