package ab

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// gitPlaces are the variables that tell git where a repository's parts are. It sets some for its
// hooks, as relative paths or for one commit in the making, so no child inherits them.
var gitPlaces = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE", "GIT_PREFIX",
	"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_IMPLICIT_WORK_TREE", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
}

// command prepares a program that is interrupted, and then killed, when ctx ends.
func command(ctx context.Context, dir string, env []string, name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(setting string) bool {
		key, _, _ := strings.Cut(setting, "=")
		return slices.Contains(gitPlaces, key)
	})
	cmd.Env = slices.Concat(inherited, env)
	cmd.Cancel = func() error {
		if cmd.Process.Signal(os.Interrupt) != nil {
			return cmd.Process.Kill()
		}
		return nil
	}
	cmd.WaitDelay = time.Second
	return cmd
}

// output runs a command and returns its standard output. An error carries its standard error.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// realPath makes a path absolute, and resolves the links in as much of it as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// from returns where a path leads that is written in dir.
func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// within returns path as seen from dir, if it is dir or under it.
func within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// findUp returns the nearest file of this name in dir or above it, as far up as root, or "".
func findUp(root, dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, inside := within(root, dir); !inside {
			return ""
		}
		if path := filepath.Join(dir, name); exists(path) {
			return path
		}
		if dir == root {
			return ""
		}
	}
}
