package gobuild

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spinwright/spinwright/internal/gate/paths"
)

// Here "the base" is an exported tree, whose files are ours to edit.

// baseWorkspace returns the base's own go.work if it has one. Otherwise it copies
// the user's, unless that is part of the change.
func (f *finder) baseWorkspace(ctx context.Context, dir, users string) (string, error) {
	if users != "" {
		users = filepath.Join(paths.Real(filepath.Dir(users)), filepath.Base(users))
	}
	own := paths.FindUp(f.tree.Root, dir, "go.work")
	if named := os.Getenv("GOWORK"); named != "" && named != "auto" {
		if own = f.tree.Twin(users); own == users || !paths.Exists(own) {
			own = ""
		}
	}
	switch {
	case own != "":
		return own, f.redirectPaths(ctx, "work", own, filepath.Dir(own))
	case users == "" || f.tree.Tracks(ctx, users):
		return "", nil
	}
	copied, err := f.copyAside(users, "go.work", "go.work.sum", users+".sum")
	if err != nil {
		return "", err
	}
	return copied, f.redirectPaths(ctx, "work", copied, filepath.Dir(users))
}

// copyAside copies a file, and its sums if it has any, to a new folder under new names.
func (f *finder) copyAside(path, name, sumName, sumPath string) (string, error) {
	dir, err := os.MkdirTemp(f.scratch, "copy")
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
func (f *finder) edit(ctx context.Context, kind, path string, flags ...string) (string, error) {
	return plainGo(ctx, f.Dir, slices.Concat([]string{kind, "edit"}, flags, []string{path})...)
}

func (f *finder) readModFile(ctx context.Context, kind, path string) (file modFile, err error) {
	text, err := f.edit(ctx, kind, path, "-json")
	if err == nil {
		err = json.Unmarshal([]byte(text), &file)
	}
	return file, err
}

// redirectPaths edits one of the base's go.mod or go.work files, whose paths were written as from dir.
func (f *finder) redirectPaths(ctx context.Context, kind, path, dir string) error {
	if f.edited[path] {
		return nil
	}
	f.edited[path] = true
	if _, inside := paths.Within(f.scratch, paths.Real(path)); !inside {
		return nil // it is a link to one of the user's files
	}
	file, err := f.readModFile(ctx, kind, path)
	if err != nil {
		return err
	}
	isCopy := dir != filepath.Dir(path)
	var edits []string
	for _, use := range file.Use {
		if target, moved := f.tree.Redirect(dir, use.DiskPath); moved || isCopy {
			edits = append(edits, "-dropuse="+use.DiskPath)
			if paths.Exists(filepath.Join(target, "go.mod")) { // the change may add a module
				edits = append(edits, "-use="+target)
			}
		}
	}
	// Vendored code needs no paths, and its list must agree with them as they are written.
	vendored := !isCopy && paths.Exists(filepath.Join(dir, "vendor", "modules.txt")) && !slices.Contains(f.build, "-mod=mod")
	for _, r := range file.Replace {
		if target, moved := f.tree.Redirect(dir, r.New.Path); r.New.Version == "" && !vendored && (moved || isCopy) {
			edits = append(edits, "-replace="+strings.TrimSuffix(r.Old.Path+"@"+r.Old.Version, "@")+"="+target)
		}
	}
	if len(edits) > 0 {
		_, err = f.edit(ctx, kind, path, edits...)
	}
	return err
}

// confine changes whatever would lead one of the base's modules to the working tree, or to nowhere.
func (f *finder) confine(ctx context.Context, moduleDir string, members []string, inputs map[string]string) (err error) {
	for _, dir := range members {
		if _, inside := paths.Within(f.tree.Root, dir); inside && paths.Exists(filepath.Join(dir, "go.mod")) {
			err = errors.Join(err, f.redirectPaths(ctx, "mod", filepath.Join(dir, "go.mod"), dir))
		}
	}
	for name, path := range inputs {
		if own := f.tree.Resolve(path); paths.Exists(own) {
			inputs[name] = own
		}
	}
	if path := inputs["modfile"]; err == nil && path != "" {
		if inputs["modfile"], err = f.copyAside(path, "go.mod", "go.sum", strings.TrimSuffix(path, ".mod")+".sum"); err == nil {
			err = f.redirectPaths(ctx, "mod", inputs["modfile"], moduleDir)
		}
	}
	if path := inputs["overlay"]; err == nil && path != "" {
		inputs["overlay"], err = f.baseOverlay(path)
	}
	return err
}

// baseOverlay writes an overlay that does to the base's files what this one does to the working tree's.
func (f *finder) baseOverlay(path string) (string, error) {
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
			content = f.tree.Resolve(paths.From(f.Dir, content))
		}
		if content == "" || paths.Exists(content) { // what only the working tree has is part of the change
			moved[f.tree.Resolve(paths.From(f.Dir, file))] = content
		}
	}
	overlay.Replace = moved
	if data, err = json.Marshal(overlay); err != nil {
		return "", err
	}
	path = f.Scratch()
	return path, os.WriteFile(path, data, 0o600)
}

// checkConfined makes sure that no package in the base's build comes from the working tree.
func (f *finder) checkConfined(ctx context.Context, m *Module, packages []*Package) error {
	var names []string
	for _, p := range packages {
		names = append(names, p.Path)
	}
	all, err := m.list(ctx, []string{"-deps", "-test"}, names)
	for _, l := range all {
		downloaded := l.Module != nil && l.Module.Version != "" && (l.Module.Replace == nil || l.Module.Replace.Version != "")
		if l.Dir == "" || l.Standard || downloaded {
			continue
		}
		dir := paths.Real(l.Dir)
		if _, exported := paths.Within(f.scratch, dir); !exported && !f.tree.Shares(dir) {
			return fmt.Errorf("%w: the base would take %s from the working tree, in %s; see GOWORK, GOFLAGS and the replace directives", ErrWrongTree, l.ImportPath, dir)
		}
	}
	return err
}
