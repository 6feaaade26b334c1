// Package source reads Go files without building them. It goes by names alone, and leaves errors to the compiler.
package source

import (
	"cmp"
	"crypto/sha256"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A Fingerprint stands for a function and all that it uses. Comments, spacing and the order of declarations do not count.
type Fingerprint [sha256.Size]byte

// A declaration is a function, a method, a type, a variable or a constant.
type declaration struct {
	name, receiver string
	sum            string // of its tokens
	uses           []string
}

// An Index has the declarations of the files that it has been asked about, by path.
type Index map[string][]declaration

// Benchmarks returns those in a package's test files. A fingerprint covers those files alone, and a type has all its methods.
func Benchmarks(tests []string) map[string]Fingerprint {
	return Index{}.fingerprints(tests, benchmarksIn(tests), withItsType)
}

func withItsType(d declaration) string { return cmp.Or(d.receiver, d.name) }

// Using returns the benchmarks of a package that use one of some names, or the keyword go, themselves or through its other test files.
func Using(tests []string, words ...string) map[string]bool {
	using, declared := map[string]bool{}, Index{}.declared(tests, withItsType)
	for _, benchmark := range benchmarksIn(tests) {
		if reached := reach(declared, benchmark); slices.ContainsFunc(words, func(word string) bool { return reached[word] }) {
			using[benchmark] = true
		}
	}
	return using
}

func benchmarksIn(tests []string) (names []string) {
	for _, path := range tests {
		text, _ := os.ReadFile(path)
		for _, m := range benchmarkFunc.FindAllSubmatch(text, -1) { // also in a file that does not parse
			names = append(names, string(m[1]))
		}
	}
	return names
}

var benchmarkFunc = regexp.MustCompile(`\bfunc\s+(Benchmark(?:[^\p{Ll}\s(][\pL\pN_]*)?)\s*\(`)

// Reach returns fingerprints that cover the files of many packages. They are a guess at what each function
// runs: a method counts where its name is used, and so is missed if only a library calls it.
func (x Index) Reach(files, functions []string) map[string]Fingerprint {
	return x.fingerprints(files, functions, func(d declaration) string { return d.name })
}

func (x Index) fingerprints(files, functions []string, key func(declaration) string) map[string]Fingerprint {
	prints, declared := map[string]Fingerprint{}, x.declared(files, key)
	for _, function := range functions {
		var sums []string
		for name := range reach(declared, function) {
			for _, d := range declared[name] {
				sums = append(sums, d.sum)
			}
		}
		slices.Sort(sums)
		prints[function] = sha256.Sum256([]byte(strings.Join(sums, "")))
	}
	return prints
}

func (x Index) declared(files []string, key func(declaration) string) map[string][]declaration {
	declared := map[string][]declaration{}
	for _, path := range files {
		if _, read := x[path]; !read {
			x[path] = readDeclarations(path)
		}
		for _, d := range x[path] {
			declared[key(d)] = append(declared[key(d)], d)
		}
	}
	return declared
}

// reach returns the names that a function uses, and that their declarations do.
func reach(declared map[string][]declaration, function string) map[string]bool {
	reached := map[string]bool{}
	for todo := []string{function}; len(todo) > 0; todo = todo[1:] {
		if name := todo[0]; !reached[name] {
			reached[name] = true
			for _, d := range declared[name] {
				todo = append(todo, d.uses...)
			}
		}
	}
	return reached
}

func readDeclarations(path string) (all []declaration) {
	text, _ := os.ReadFile(path)
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
	add := func(name *ast.Ident, receiver string, node ast.Node) {
		start, end := files.Position(node.Pos()).Offset, files.Position(node.End()).Offset
		hash, uses := sha256.New(), map[string]bool{}
		for kind, literal := range tokens(text[start:max(start, min(end, len(text)))]) {
			if kind != token.SEMICOLON && kind != token.COMMA { // they come and go with line breaks
				hash.Write([]byte(kind.String() + literal + "\x00"))
			}
			if kind == token.IDENT || kind == token.GO {
				uses[cmp.Or(literal, kind.String())] = true
			}
		}
		if name.Name != "_" {
			all = append(all, declaration{name.Name, receiver, string(hash.Sum(nil)), slices.Collect(maps.Keys(uses))})
		}
	}
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			add(decl.Name, receiverOf(decl), decl)
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				switch spec := spec.(type) {
				case *ast.TypeSpec:
					add(spec.Name, "", spec)
				case *ast.ValueSpec:
					for _, name := range spec.Names {
						add(name, "", spec)
					}
				}
			}
		}
	}
	return all
}

// receiverOf returns the name of a method's type, or "".
func receiverOf(f *ast.FuncDecl) string {
	if f.Recv != nil && len(f.Recv.List) > 0 {
		for node := range ast.Preorder(f.Recv.List[0].Type) {
			if name, ok := node.(*ast.Ident); ok {
				return name.Name
			}
		}
	}
	return ""
}
