package locks

import (
	"context"
	"fmt"
	"go/ast"
	"go/types"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spinwright/spinwright/internal/notice"
)

// markerName is the name and the import path of the package that has one mention's marker.
const markerName = "spinwrightMarker"

// markerSource has sync's methods and sizes. Its fields are unexported, so no two markers convert to each other.
const markerSource = `package %s
import "sync"
type Mutex struct{ _ sync.Mutex }
func (*Mutex) Lock()
func (*Mutex) Unlock()
func (*Mutex) TryLock() bool
type RWMutex struct{ _ sync.RWMutex }
func (*RWMutex) Lock()
func (*RWMutex) Unlock()
func (*RWMutex) TryLock() bool
func (*RWMutex) RLock()
func (*RWMutex) RUnlock()
func (*RWMutex) TryRLock() bool
func (*RWMutex) RLocker() sync.Locker
`

var markerInMessage = regexp.MustCompile(markerName + `(\d+)\.(?:RW)?Mutex`)

func (m *mention) marker() Type {
	name := markerName + strconv.Itoa(m.id)
	return Type{Path: name, Name: string(m.kind)}
}

// markerOf returns the mention whose marker declares a type or a method, or nil.
func (p *Program) markerOf(obj types.Object) *mention {
	if obj != nil && obj.Pkg() != nil {
		if digits, ok := strings.CutPrefix(obj.Pkg().Path(), markerName); ok {
			if id, err := strconv.Atoi(digits); err == nil && id < len(p.mentions) {
				return p.mentions[id]
			}
		}
	}
	return nil
}

func (p *Program) makeMarkers() map[string]*types.Package {
	markers := map[string]*types.Package{}
	config := types.Config{IgnoreFuncBodies: true, Importer: importer(func(string) (*types.Package, error) { return p.sync, nil })}
	for _, m := range p.mentions {
		name := m.marker().Path
		markers[name], _ = config.Check(name, p.fset, []*ast.File{p.parse(name, fmt.Appendf(nil, markerSource, name))}, nil)
	}
	return markers
}

func (p *Program) findGroups(ctx context.Context) error {
	markers, found := p.makeMarkers(), newUses(p)
	// In the first round every mention has its own marker, even one that is fixed, and so the types tell the locks apart.
	typeOf, visit := (*mention).marker, found.inFile
	for changed := len(p.mentions) > 0; changed; {
		if err := ctx.Err(); err != nil {
			return err
		}
		replaced := map[*file]*ast.File{}
		for f, source := range p.rewrite(typeOf, true, nil) {
			replaced[f] = p.parse(f.path, source)
		}
		changed = visit != nil
		for _, problem := range p.check(replaced, markers, visit) {
			changed = p.learnFrom(problem) || changed
		}
		if visit != nil {
			found.conclude()
		}
		typeOf, visit = groupMarker, nil
	}
	for _, m := range p.mentions {
		if g := m.group; g.mentions[0] == m {
			p.Groups = append(p.Groups, g)
			for _, l := range g.Locks {
				l.Group = g
			}
		}
	}
	return nil
}

func groupMarker(m *mention) Type {
	if m.group.Fixed != nil {
		return Type{}
	}
	return m.group.mentions[0].marker()
}

// learnFrom joins or fixes the groups that an error names, and reports whether that changed any.
// An error with no marker in it is not ours, or is left for the compiler to find.
func (p *Program) learnFrom(problem types.Error) (changed bool) {
	for _, kind := range []Kind{Mutex, RWMutex} {
		var named []*mention
		for _, match := range markerInMessage.FindAllStringSubmatch(problem.Msg, -1) {
			if id, err := strconv.Atoi(match[1]); err == nil && id < len(p.mentions) && p.mentions[id].kind == kind && !slices.Contains(named, p.mentions[id]) {
				named = append(named, p.mentions[id])
			}
		}
		for _, m := range named {
			if len(named) == 1 || strings.Contains(problem.Msg, "sync."+string(kind)) {
				changed = m.group.fix(p.explain(problem)) || changed
			} else {
				changed = join(named[0], m) || changed
			}
		}
	}
	return changed
}

// explain gives the error that a swap would cause.
func (p *Program) explain(problem types.Error) *notice.Notice {
	text := markerInMessage.ReplaceAllStringFunc(problem.Msg, func(marker string) string {
		if strings.HasSuffix(marker, string(RWMutex)) {
			return "lwlock.RWMutex"
		}
		return "tas.Mutex"
	})
	return &notice.Notice{Kind: notice.WouldNotCompile, Place: p.where(problem.Pos), Detail: text}
}

// fix keeps the first reason, and reports whether this was it.
func (g *Group) fix(reason *notice.Notice) bool {
	if g.Fixed != nil || reason == nil {
		return false
	}
	g.Fixed = reason
	return true
}

func join(a, b *mention) bool {
	into, from := a.group, b.group
	if into == from {
		return false
	}
	into.fix(from.Fixed)
	if one, other := a.file.pkg.Module.Path, b.file.pkg.Module.Path; one != other {
		into.fix(&notice.Notice{Kind: notice.CrossesModules, Names: []string{min(one, other), max(one, other)}, Name: "sync." + string(into.Kind)})
	}
	into.Exported = into.Exported || from.Exported
	into.Locks, into.mentions = append(into.Locks, from.Locks...), append(into.mentions, from.mentions...)
	for _, m := range from.mentions {
		m.group = into
	}
	return true
}
