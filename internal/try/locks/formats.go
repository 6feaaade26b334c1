package locks

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"
)

// findBareFormat looks for a call such as Printf(message). From Go 1.24 go vet rejects that, and so go test fails.
func findBareFormat(c checked) {
	for node := range ast.Preorder(c.syntax) {
		call, ok := node.(*ast.CallExpr)
		if !ok || len(call.Args) == 0 || !strings.HasSuffix(lastWord(call.Fun).Name, "f") {
			continue
		}
		signature, _ := underlying(c.TypeOf(call.Fun)).(*types.Signature)
		last := c.Types[call.Args[len(call.Args)-1]]
		if signature != nil && signature.Variadic() && len(call.Args) == signature.Params().Len()-1 && last.Value == nil && last.Type == types.Typ[types.String] {
			c.file.hasBareFormat = true
		}
	}
}

// WithBareFormats lists the files that have such a call.
func (p *Program) WithBareFormats() (paths []string) {
	for path, f := range p.files {
		if f.hasBareFormat {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return paths
}
