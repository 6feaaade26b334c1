// Package paths says where paths lead.
package paths

import (
	"os"
	"path/filepath"
)

// Real makes a path absolute, and resolves the links in as much of it as exists.
func Real(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(Real(parent), filepath.Base(path))
	}
	return path
}

// From returns where a path leads that is written in dir.
func From(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// Within returns path as seen from dir, if it is dir or under it.
func Within(dir, path string) (string, bool) {
	rel, err := filepath.Rel(dir, path)
	return rel, err == nil && filepath.IsLocal(rel)
}

// Exists does not follow a link at the end.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// FindUp returns the nearest file of this name in dir or above it, as far up as root, or "".
func FindUp(root, dir, name string) string {
	for ; ; dir = filepath.Dir(dir) {
		if _, inside := Within(root, dir); !inside {
			return ""
		}
		if path := filepath.Join(dir, name); Exists(path) {
			return path
		}
		if dir == root {
			return ""
		}
	}
}
