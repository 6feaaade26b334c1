package ab

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A module is a folder of one side to run go in, and what that go is told.
type module struct {
	dir      string
	patterns []string
	env      []string
	flags    []string

	workspace string // the go.work, or "off"
	version   string // of Go
}

// noFlags stands for an empty GOFLAGS, which would bring back what "go env -w" has set.
const noFlags = "GOFLAGS=-buildvcs=false"

func (m *module) goCommand(ctx context.Context, args ...string) (string, error) {
	return output(command(ctx, m.dir, m.env, "go", args...))
}

// canLayOut reports whether the linker has -funcalign, and -randlayout, which came before it.
func (m *module) canLayOut() bool {
	isGCCGo := slices.Contains(m.flags, "-compiler=gccgo")
	return !isGCCGo && (!version.IsValid(m.version) || version.Compare(m.version, "go1.25") >= 0)
}

// goEnv is for every build. What an interrupted go command leaves behind goes with the scratch folder.
func (e *experiment) goEnv() []string { return []string{noFlags, "GOTMPDIR=" + e.scratch} }

// newModule settles the workspace and the flags for a folder.
func (e *experiment) newModule(ctx context.Context, side int, dir string) (*module, error) {
	workspace, members, err := e.findWorkspace(ctx, side, dir)
	if err != nil {
		return nil, err
	}
	if isModule := exists(filepath.Join(dir, "go.mod")); workspace == "" || isModule && !slices.Contains(members, dir) {
		if workspace != "" && side == work {
			e.warn(fmt.Sprintf("the workspace %s does not use %s, which is built without it", workspace, dir))
		}
		workspace, members = "off", []string{dir}
	}
	m := &module{dir: dir, workspace: workspace, env: append(e.goEnv(), "GOWORK="+workspace), flags: slices.Clone(e.flags.build)}
	inputs := maps.Clone(e.flags.inputs)
	if side == base {
		err = e.confine(ctx, m, members, inputs)
	}
	for _, name := range slices.Sorted(maps.Keys(inputs)) {
		m.flags = append(m.flags, "-"+name+"="+inputs[name])
	}
	if err == nil {
		err = m.readVersion(ctx)
	}
	return m, err
}

func (m *module) readVersion(ctx context.Context) (err error) {
	m.version, err = m.goCommand(ctx, "env", "GOVERSION")
	m.version, _, _ = strings.Cut(m.version, " ")
	return err
}

// findWorkspace returns the go.work that applies in a folder, or "", and its modules.
func (e *experiment) findWorkspace(ctx context.Context, side int, dir string) (path string, members []string, err error) {
	here := e.inWorkingTree(dir)
	for !exists(here) {
		here = filepath.Dir(here)
	}
	path, err = output(command(ctx, here, []string{noFlags}, "go", "env", "GOWORK"))
	if err != nil || path == "off" {
		return "", nil, err
	}
	if side == base {
		path, err = e.baseWorkspace(ctx, dir, path)
	}
	if err != nil || path == "" {
		return "", nil, err
	}
	file, err := e.readModFile(ctx, "work", path)
	for _, use := range file.Use {
		members = append(members, realPath(from(filepath.Dir(path), use.DiskPath)))
	}
	return path, members, err
}

// baseWorkspace returns the base's own go.work if it has one. Otherwise it copies
// the user's, unless that is part of the change.
func (e *experiment) baseWorkspace(ctx context.Context, dir, users string) (string, error) {
	if users != "" {
		users = filepath.Join(realPath(filepath.Dir(users)), filepath.Base(users))
	}
	own := findUp(e.roots[base], dir, "go.work")
	if named := os.Getenv("GOWORK"); named != "" && named != "auto" {
		if own = e.onSide(base, users); own == users || !exists(own) {
			own = ""
		}
	}
	switch {
	case own != "":
		return own, e.redirectPaths(ctx, "work", own, filepath.Dir(own))
	case users == "" || e.repo.tracks(ctx, users):
		return "", nil
	}
	copied, err := e.copyAside(users, "go.work", "go.work.sum", users+".sum")
	if err != nil {
		return "", err
	}
	return copied, e.redirectPaths(ctx, "work", copied, filepath.Dir(users))
}

// copyAside copies a file, and its sums if it has any, to a new folder under new names.
func (e *experiment) copyAside(path, name, sumName, sumPath string) (string, error) {
	dir, err := os.MkdirTemp(e.scratch, "copy")
	if err != nil {
		return "", err
	}
	copyFile := func(from, name string) error {
		data, err := os.ReadFile(from)
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, name), data, 0o600)
	}
	if err := copyFile(sumPath, sumName); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	return filepath.Join(dir, name), copyFile(path, name)
}

// A modFile is the paths in a go.mod or a go.work.
type modFile struct {
	Use     []struct{ DiskPath string }
	Replace []struct {
		Old, New struct{ Path, Version string }
	}
}

// edit runs "go mod edit" or "go work edit", with the go that the user's folder chooses.
func (e *experiment) edit(ctx context.Context, kind, path string, flags ...string) (string, error) {
	return output(command(ctx, e.flags.dir, []string{noFlags}, "go", slices.Concat([]string{kind, "edit"}, flags, []string{path})...))
}

func (e *experiment) readModFile(ctx context.Context, kind, path string) (file modFile, err error) {
	text, err := e.edit(ctx, kind, path, "-json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &file)
	}
	return file, err
}

// redirectPaths edits one of the base's go.mod or go.work files, whose paths were written as from dir.
func (e *experiment) redirectPaths(ctx context.Context, kind, path, dir string) error {
	if e.edited[path] {
		return nil
	}
	e.edited[path] = true
	if _, inside := within(e.scratch, realPath(path)); !inside {
		return nil // it is a link to one of the user's files
	}
	file, err := e.readModFile(ctx, kind, path)
	if err != nil {
		return err
	}
	isCopy := dir != filepath.Dir(path)
	var edits []string
	for _, use := range file.Use {
		if target, moved := e.redirect(dir, use.DiskPath); moved || isCopy {
			edits = append(edits, "-dropuse="+use.DiskPath)
			if exists(filepath.Join(target, "go.mod")) { // the change may add a module
				edits = append(edits, "-use="+target)
			}
		}
	}
	// Vendored code needs no paths, and its list must agree with them as they are written.
	vendored := !isCopy && exists(filepath.Join(dir, "vendor", "modules.txt")) && !slices.Contains(e.flags.build, "-mod=mod")
	for _, r := range file.Replace {
		if target, moved := e.redirect(dir, r.New.Path); r.New.Version == "" && !vendored && (moved || isCopy) {
			edits = append(edits, "-replace="+strings.TrimSuffix(r.Old.Path+"@"+r.Old.Version, "@")+"="+target)
		}
	}
	if len(edits) > 0 {
		_, err = e.edit(ctx, kind, path, edits...)
	}
	return err
}

// confine changes whatever would lead one of the base's modules to the working tree, or to nowhere.
func (e *experiment) confine(ctx context.Context, m *module, members []string, inputs map[string]string) (err error) {
	for _, dir := range members {
		if _, inside := within(e.roots[base], dir); inside && exists(filepath.Join(dir, "go.mod")) {
			err = errors.Join(err, e.redirectPaths(ctx, "mod", filepath.Join(dir, "go.mod"), dir))
		}
	}
	for name, path := range inputs {
		if own := e.forBase(path); exists(own) {
			inputs[name] = own
		}
	}
	if path := inputs["modfile"]; err == nil && path != "" {
		if inputs["modfile"], err = e.copyAside(path, "go.mod", "go.sum", strings.TrimSuffix(path, ".mod")+".sum"); err == nil {
			err = e.redirectPaths(ctx, "mod", inputs["modfile"], m.dir)
		}
	}
	if path := inputs["overlay"]; err == nil && path != "" {
		inputs["overlay"], err = e.baseOverlay(path)
	}
	return err
}

// baseOverlay writes an overlay that does to the base's files what this one does to the working tree's.
func (e *experiment) baseOverlay(path string) (string, error) {
	var overlay struct{ Replace map[string]string }
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &overlay)
	}
	if err != nil {
		return "", fmt.Errorf("-overlay: %w", err)
	}
	moved := map[string]string{}
	for file, content := range overlay.Replace {
		if content != "" {
			content = e.forBase(from(e.flags.dir, content))
		}
		if content == "" || exists(content) { // what only the working tree has is part of the change
			moved[e.forBase(from(e.flags.dir, file))] = content
		}
	}
	overlay.Replace = moved
	if data, err = json.Marshal(overlay); err != nil {
		return "", err
	}
	path = filepath.Join(e.scratch, "overlay.json")
	return path, os.WriteFile(path, data, 0o600)
}
