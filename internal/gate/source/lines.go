package source

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"strings"
)

// A Line is one of a file.
type Line struct {
	Text     string // without its indent
	Function string // that it is in, as the linker names it after the package and a dot; "" if none
}

// Lines returns a file's, in order.
func Lines(path string) (lines []Line) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		lines = append(lines, Line{Text: strings.TrimSpace(line)})
	}
	files := token.NewFileSet()
	file, _ := parser.ParseFile(files, path, text, parser.SkipObjectResolution)
	for _, decl := range file.Decls {
		f, ok := decl.(*ast.FuncDecl)
		if !ok {
			continue
		}
		name := f.Name.Name
		if receiver := receiverOf(f); receiver != "" {
			if _, isPointer := f.Recv.List[0].Type.(*ast.StarExpr); isPointer {
				receiver = "(*" + receiver + ")"
			}
			name = receiver + "." + name
		}
		for i := files.PositionFor(f.Pos(), false).Line; i <= min(files.PositionFor(f.End(), false).Line, len(lines)); i++ {
			lines[i-1].Function = name
		}
	}
	return lines
}
