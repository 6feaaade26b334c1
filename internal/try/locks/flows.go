package locks

import (
	"go/ast"
	"go/types"
	"slices"
)

// A flow is a value that is assigned, passed, returned or sent.
type flow struct {
	value    ast.Expr
	to       types.Type
	target   ast.Expr   // what is assigned to, or nil
	variable *types.Var // or else the field or the parameter, or nil
}

// flows visits the flows that one node makes.
func flows(c checked, node ast.Node, stack []ast.Node, visit func(flow)) {
	emit := func(f flow) {
		if f.to != nil {
			visit(f)
		}
	}
	switch node := node.(type) {
	case *ast.AssignStmt:
		for i, value := range node.Rhs[:min(len(node.Rhs), len(node.Lhs))] {
			emit(flow{value: value, to: c.TypeOf(node.Lhs[i]), target: node.Lhs[i]})
		}
	case *ast.ValueSpec:
		for i, value := range node.Values[:min(len(node.Values), len(node.Names))] {
			emit(flow{value: value, to: c.TypeOf(node.Names[i]), target: node.Names[i]})
		}
	case *ast.SendStmt:
		emit(flow{value: node.Value, to: elementOf(c.TypeOf(node.Chan))})
	case *ast.ReturnStmt:
		if signature, _ := enclosingFunction(c, stack); signature != nil && signature.Results().Len() == len(node.Results) {
			for i, value := range node.Results {
				emit(flow{value: value, to: signature.Results().At(i).Type()})
			}
		}
	case *ast.CallExpr:
		argumentFlows(c, node, emit)
	case *ast.CompositeLit:
		elementFlows(c, node, emit)
	}
}

func argumentFlows(c checked, call *ast.CallExpr, emit func(flow)) {
	callee := c.Types[call.Fun]
	for i, arg := range call.Args {
		if callee.IsType() {
			emit(flow{value: arg, to: callee.Type})
		} else if signature, ok := underlying(callee.Type).(*types.Signature); ok && signature.Params().Len() > 0 {
			last := signature.Params().Len() - 1
			parameter := signature.Params().At(min(i, last))
			to := parameter.Type()
			if signature.Variadic() && i >= last {
				to = elementOf(to)
			}
			emit(flow{value: arg, to: to, variable: parameter})
		}
	}
}

func elementFlows(c checked, literal *ast.CompositeLit, emit func(flow)) {
	t := c.TypeOf(literal)
	if pointer, ok := underlying(t).(*types.Pointer); ok { // as in []*T{{}}
		t = pointer.Elem()
	}
	fields, isStruct := underlying(t).(*types.Struct)
	for i, element := range literal.Elts {
		pair, isPair := element.(*ast.KeyValueExpr)
		switch {
		case isStruct && isPair:
			emit(flow{value: pair.Value, to: c.TypeOf(pair.Key), target: pair.Key})
		case isStruct && i < fields.NumFields():
			emit(flow{value: element, to: fields.Field(i).Type(), variable: fields.Field(i)})
		case isPair:
			emit(flow{value: pair.Value, to: elementOf(t)})
		default:
			emit(flow{value: element, to: elementOf(t)})
		}
	}
}

// underlying takes nil, which is the type of what did not check.
func underlying(t types.Type) types.Type {
	if t == nil {
		return nil
	}
	return t.Underlying()
}

func elementOf(t types.Type) types.Type {
	if container, ok := underlying(t).(interface{ Elem() types.Type }); ok {
		return container.Elem()
	}
	return nil
}

func enclosingFunction(c checked, stack []ast.Node) (signature *types.Signature, body *ast.BlockStmt) {
	for _, node := range slices.Backward(stack) {
		switch node := node.(type) {
		case *ast.FuncLit:
			signature, _ = c.TypeOf(node).(*types.Signature)
			return signature, node.Body
		case *ast.FuncDecl:
			signature, _ = c.TypeOf(node.Name).(*types.Signature)
			return signature, node.Body
		}
	}
	return nil, nil
}
