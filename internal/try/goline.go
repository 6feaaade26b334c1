package try

import (
	"bytes"
	"cmp"
	"context"
	"go/ast"
	"go/build/constraint"
	"go/parser"
	"go/token"
	"go/version"
	"os"
	"regexp"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/tools/go/packages"

	"github.com/spinwright/spinwright/internal/gate/paths"
	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// Adopting the library raises a module's go line. That would change three things which were not measured, so the patch keeps them.
const (
	// A module's GODEBUG defaults are those of its go line, or of this if that is older.
	oldestDefaults = "go1.20"
	// This gave each iteration a loop variable of its own.
	loopVariables = "go1.22"
	// From this on, go test rejects a format that is not a constant and has no arguments.
	bareFormats = "go1.24"
	// A file can ask for an older language than its module's, down to this.
	oldestLanguage = "go1.21"
)

func isBefore(goLine, language string) bool {
	return version.Compare(version.Lang("go"+goLine), language) < 0
}

// keepBehaviour adds the edits that do so to some changes.
func (s *session) keepBehaviour(ctx context.Context, changes []locks.Change) (_ []locks.Change, err error) {
	raised := map[string]*packages.Module{}
	for _, c := range changes {
		if isBefore(c.Module.GoVersion, carry.Language) {
			raised[c.Module.Dir] = c.Module
		}
	}
	var marked []string
	for _, m := range raised {
		settings := cmp.Or(s.wiring.WorkFile, m.GoMod) // a workspace ignores those of its modules
		if changes, _, err = edit(changes, settings, m, keepDefaults); err != nil {
			return nil, err
		}
		files, err := s.needingOldLanguage(ctx, m)
		if err != nil {
			return nil, err
		}
		language := oldestLanguage
		if !isBefore(m.GoVersion, language) {
			language = version.Lang("go" + m.GoVersion)
		}
		for _, path := range files {
			var changed bool
			if changes, changed, err = edit(changes, path, m, func(source []byte) ([]byte, error) { return keepLanguage(source, language) }); err != nil {
				return nil, err
			} else if changed {
				marked = append(marked, s.relative(path))
			}
		}
	}
	if len(marked) > 0 {
		s.warn(notice.Notice{Kind: notice.KeepsLanguage, Names: marked})
	}
	slices.SortFunc(changes, func(a, b locks.Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// edit changes a file that may be among the changes already. f gives lines that end in LF, and a file with CRLF keeps those.
func edit(changes []locks.Change, path string, m *packages.Module, f func([]byte) ([]byte, error)) (_ []locks.Change, changed bool, err error) {
	i := slices.IndexFunc(changes, func(c locks.Change) bool { return c.Path == path })
	c := locks.Change{Path: path, Module: m}
	if i >= 0 {
		c = changes[i]
	} else if c.Old, err = os.ReadFile(path); err != nil {
		return nil, false, err
	} else {
		c.New = c.Old
	}
	before := bytes.ReplaceAll(c.New, []byte("\r\n"), []byte("\n"))
	after, err := f(before)
	if err != nil || bytes.Equal(after, before) {
		return changes, false, err
	}
	if len(before) < len(c.New) {
		after = bytes.ReplaceAll(after, []byte("\n"), []byte("\r\n"))
	}
	if c.New = after; i < 0 {
		return append(changes, c), true, nil
	}
	changes[i] = c
	return changes, true, nil
}

// keepDefaults gives a go.mod or a go.work the GODEBUG defaults of its present go line, unless it chooses some.
func keepDefaults(text []byte) ([]byte, error) {
	file, err := modfile.ParseLax("go.mod", text, nil)
	if err != nil {
		return nil, err
	}
	defaults := oldestDefaults
	if file.Go != nil && !isBefore(file.Go.Version, defaults) {
		defaults = version.Lang("go" + file.Go.Version)
	}
	if choosesDefaults.Match(text) || version.Compare(defaults, carry.Language) >= 0 {
		return text, nil
	}
	return append(bytes.TrimRight(slices.Clone(text), "\n"), "\n\ngodebug default="+defaults+"\n"...), nil
}

var (
	choosesDefaults = regexp.MustCompile(`(?m)^\s*(?:godebug\s+)?default=`)
	perIteration    = regexp.MustCompile(`(?m)^(.+\.go):\d+:\d+: .*now per-iteration`)
)

// needingOldLanguage lists a module's files that the new one could change or break.
func (s *session) needingOldLanguage(ctx context.Context, m *packages.Module) (files []string, _ error) {
	if isBefore(m.GoVersion, bareFormats) {
		files = s.program.WithBareFormats()
	}
	if isBefore(m.GoVersion, loopVariables) {
		// The compiler knows which loop variables could outlive their iteration.
		remarks, err := s.plain.Remarks(ctx, "-d=loopvar=2")
		if err != nil {
			return nil, err
		}
		for _, match := range perIteration.FindAllStringSubmatch(remarks, -1) {
			files = append(files, paths.From(s.builder.Dir, match[1]))
		}
	}
	files = slices.DeleteFunc(files, func(path string) bool {
		return s.program.ModuleOf(path) == nil || s.program.ModuleOf(path).Dir != m.Dir
	})
	slices.Sort(files)
	return slices.Compact(files), nil
}

func parseHeader(source []byte) (*ast.File, error) {
	return parser.ParseFile(token.NewFileSet(), "", source, parser.PackageClauseOnly|parser.ParseComments)
}

// keepLanguage adds a language to a file's build constraint, unless that sets one already.
func keepLanguage(source []byte, language string) ([]byte, error) {
	header, err := parseHeader(source)
	if err != nil {
		return nil, err
	}
	var goBuild, plusBuild constraint.Expr
	var lines []*ast.Comment
	for _, group := range header.Comments {
		for _, comment := range group.List {
			if expr, err := constraint.Parse(comment.Text); err == nil && comment.Pos() < header.Package {
				if lines = append(lines, comment); constraint.IsGoBuild(comment.Text) {
					goBuild = expr
				} else {
					plusBuild = and(plusBuild, expr)
				}
			}
		}
	}
	if goBuild != nil && constraint.GoVersion(goBuild) != "" {
		return source, nil
	}
	line := "//go:build " + and(&constraint.TagExpr{Tag: language}, cmp.Or(goBuild, plusBuild)).String() + "\n"
	at := len(source) - len(bytes.TrimPrefix(source, []byte("\ufeff")))
	if source = slices.Clone(source); len(lines) == 0 {
		line += "\n"
	}
	for _, comment := range slices.Backward(lines) {
		at = int(comment.Pos() - header.FileStart)
		source = slices.Delete(source, at, at+len(comment.Text)+1)
	}
	return slices.Insert(source, at, []byte(line)...), nil
}

// and takes nil for no constraint.
func and(x, y constraint.Expr) constraint.Expr {
	if x == nil || y == nil {
		return cmp.Or(x, y)
	}
	return &constraint.AndExpr{X: x, Y: y}
}
