package locks

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"golang.org/x/tools/go/ast/astutil"

	"github.com/spinwright/spinwright/internal/notice"
)

// cacheLine is the usual one, in bytes. Padding takes two, since x86 fetches them in pairs.
const cacheLine, padding = 64, "_ [128]byte"

// A Variable is a field or a variable that goroutines may share.
type Variable struct {
	Name     string // as a Lock's
	Position token.Position
	Crowded  bool // it is an element that shares a cache line with the next, or is part of one
	// Struct is the same for the fields of one. It is nil for what cannot be padded by editing a struct of the main modules.
	Struct *ast.StructType

	declared  token.Pos
	described bool
	isArray   bool // whose elements are what is used
	field     *ast.Field
	cure      notice.Kind
}

// InTests reports whether it is declared in a test file.
func (v *Variable) InTests() bool { return isTest(v.Position.Filename) }

// Cure says what could take the place of its atomic writes.
func (v *Variable) Cure() notice.Kind { return max(v.cure, notice.WriteLessOften) }

func (p *Program) variable(declared *types.Var) *Variable {
	if p.variables[declared.Pos()] == nil {
		p.variables[declared.Pos()] = &Variable{Name: declared.Name(), declared: declared.Pos()}
		if declared.Pkg() != nil {
			p.variables[declared.Pos()].Name = declared.Pkg().Name() + "." + declared.Name()
		}
	}
	return p.variables[declared.Pos()]
}

// IsCrowded reports whether a lock is a field of an element that shares a cache line with the next.
func (p *Program) IsCrowded(l *Lock) bool {
	return p.variables[l.declared] != nil && p.variables[l.declared].Crowded
}

// AsVariable returns a lock as one that can be padded.
func (p *Program) AsVariable(l *Lock) *Variable {
	v := p.describe(&Variable{declared: l.declared})
	v.Name = l.Name
	return v
}

// describe finds a variable's declaration, which is too slow to do for all.
func (p *Program) describe(v *Variable) *Variable {
	if v.described {
		return v
	}
	v.described, v.Position = true, p.fset.Position(v.declared)
	f := p.fileAt(v.declared)
	if f == nil {
		return v
	}
	stack, _ := astutil.PathEnclosingInterval(f.syntax, v.declared, v.declared+1)
	name, _ := stack[0].(*ast.Ident)
	if name == nil || len(stack) < 2 {
		return v
	}
	if field, ok := stack[1].(*ast.Field); ok && !v.isArray {
		v.field = field
		v.Struct, _ = stack[3].(*ast.StructType)
	}
	outer := slices.Clone(stack[2:])
	slices.Reverse(outer)
	within, _ := enclosingNames(outer)
	v.Name = strings.Join(slices.Concat([]string{f.pkg.Name}, within, []string{name.Name}), ".")
	return v
}

func (p *Program) fileAt(pos token.Pos) *file {
	return p.files[p.fset.PositionFor(pos, false).Filename]
}

// Padded returns the source of the file in which some fields of one struct each have cache lines of their own.
func (p *Program) Padded(fields []*Variable) map[string][]byte {
	f, done := p.fileAt(fields[0].declared), map[*ast.Field]bool{}
	var edits []edit
	for _, v := range fields {
		if done[v.field] {
			continue
		}
		done[v.field] = true
		from, to := v.field.Pos(), v.field.End()
		text := fmt.Sprintf("%s; %s; %[1]s", padding, p.text(f, from, to))
		if len(v.field.Names) > 1 {
			text = padding
			for _, name := range v.field.Names {
				text += fmt.Sprintf("; %s %s; %s", name.Name, p.text(f, v.field.Type.Pos(), to), padding)
			}
		}
		edits = append(edits, edit{from, to, text})
	}
	// A nil check reads a struct's first byte, which would share a line with the end of the element before.
	end := fields[0].Struct.Fields.List[len(fields[0].Struct.Fields.List)-1].End()
	edits = append(edits, edit{end, end, "; " + padding})
	return p.witnessed(map[*file][]byte{f: p.apply(f, edits)})
}
