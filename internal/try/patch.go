package try

import (
	"bytes"
	"context"
	"fmt"
	"go/ast"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/spinwright/spinwright/internal/notice"
	"github.com/spinwright/spinwright/internal/try/carry"
	"github.com/spinwright/spinwright/internal/try/locks"
)

// makePatch gives the result a diff of the swaps, and the commands that go with it.
// It warns of generated files even if no patch is wanted.
func (s *session) makePatch(ctx context.Context, swaps locks.Swaps) error {
	published := locks.Swaps{}
	for g, t := range swaps {
		published[g] = locks.Type{Path: carry.Published + strings.TrimPrefix(t.Path, s.library), Name: t.Name}
	}
	changes, err := s.program.Changes(published)
	if err == nil && s.Patch != "" {
		changes, err = s.keepBehaviour(ctx, changes)
	}
	if err != nil {
		return err
	}
	if s.warnOfGenerated(changes); s.Patch == "" {
		return nil
	} else if len(swaps) == 0 {
		s.warn(notice.Notice{Kind: notice.NoPatch, Name: s.Patch})
		return nil
	}
	top, inRepository := s.patchRoot()
	var patch bytes.Buffer
	for _, c := range changes {
		name, err := filepath.Rel(top, c.Path)
		if err != nil || !filepath.IsLocal(name) {
			return fmt.Errorf("one patch cannot change %s, which is outside %s", c.Path, top)
		}
		before, after := diffName("a/", name), diffName("b/", name)
		fmt.Fprintf(&patch, "diff --git %s %s\n%s", before, after, udiff.Unified(before, after, string(c.Old), string(c.New)))
	}
	s.result.Patch = patch.Bytes()
	apply := []string{"git", "apply", s.Patch}
	if dir := s.fromHere(top); dir != "." && (!inRepository || slices.ContainsFunc(changes, s.isOutside)) {
		absolute, err := filepath.Abs(s.Patch)
		if err != nil {
			return err
		}
		apply = []string{"git", "-C", dir, "apply", absolute} // it would skip what is outside its folder
	}
	s.result.Commands = append([][]string{apply}, s.adoptCommands(changes)...)
	if unseen := s.program.Unseen(slices.Collect(maps.Keys(swaps))); len(unseen) > 0 {
		s.warn(notice.Notice{Kind: notice.UnseenFiles, Names: unseen})
	}
	return nil
}

func (s *session) warnOfGenerated(changes []locks.Change) {
	var generated []string
	for _, c := range changes {
		if header, err := parseHeader(c.Old); err == nil && ast.IsGenerated(header) {
			generated = append(generated, s.relative(c.Path))
		}
	}
	if len(generated) > 0 {
		s.warn(notice.Notice{Kind: notice.Generated, Names: generated})
	}
}

// patchRoot returns the folder that git takes a patch's paths from.
func (s *session) patchRoot() (dir string, inRepository bool) {
	for dir := s.wiring.Root; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		} else if dir == filepath.Dir(dir) {
			return s.wiring.Root, false
		}
	}
}

// fromHere gives a path as seen from the user's folder.
func (s *session) fromHere(path string) string {
	here, err := filepath.EvalSymlinks(s.Dir)
	if err == nil {
		here, err = filepath.Rel(here, path)
	}
	if err != nil {
		return path
	}
	return here
}

func (s *session) isOutside(c locks.Change) bool { return !filepath.IsLocal(s.fromHere(c.Path)) }

// diffName quotes a name that git would otherwise misread.
func diffName(prefix, name string) string {
	if name = prefix + filepath.ToSlash(name); strings.ContainsAny(name, " \t\n\"\\") {
		return strconv.Quote(name)
	}
	return name
}

// adoptCommands make each module that changes depend on the library, and warn of what that does to it.
func (s *session) adoptCommands(changes []locks.Change) (commands [][]string) {
	add := func(dir string, args ...string) {
		if dir = s.fromHere(dir); dir != "." {
			args = append([]string{"-C", dir}, args...)
		}
		commands = append(commands, append([]string{"go"}, args...))
	}
	done := map[string]bool{}
	for _, c := range changes {
		m := c.Module
		if done[m.Dir] {
			continue
		}
		done[m.Dir] = true
		if !s.program.Imports(m, carry.Published) {
			add(m.Dir, "mod", "edit", "-require", carry.Published+"@v0.0.0", "-replace", carry.Published+"=../spinwright")
		}
		add(m.Dir, "mod", "tidy")
		if isBefore(m.GoVersion, carry.Language) {
			s.warn(notice.Notice{Kind: notice.RaisesGoLine, Place: m.Path, Names: []string{m.GoVersion, strings.TrimPrefix(carry.Language, "go")}})
		}
	}
	if s.wiring.Workspace {
		add(s.wiring.Root, "work", "use") // raises the go line of go.work to its modules'
	}
	if s.wiring.Vendored && s.wiring.Workspace {
		add(s.wiring.Root, "work", "vendor")
	} else if s.wiring.Vendored {
		add(s.wiring.Root, "mod", "vendor")
	}
	return commands
}
