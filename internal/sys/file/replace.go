// Package file has what package os lacks for durable files: replacing one so that a crash
// leaves the old or the new, allocating and syncing data, and locks that end with the process.
package file

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
)

// target follows symbolic links, so that the file is replaced and not the link.
// It also returns what is there now, or nil.
func target(path string) (string, fs.FileInfo, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return path, nil, nil
	case err != nil:
		return "", nil, err
	case info.IsDir():
		return "", nil, errors.New("it is a folder")
	case !info.Mode().IsRegular():
		return path, info, nil
	}
	path, err = filepath.EvalSymlinks(path)
	return path, info, err
}

func createBeside(path string) (*os.File, error) {
	name := filepath.Join(filepath.Dir(path), fmt.Sprintf(".spinwright-%016x.tmp", rand.Uint64()))
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
}

func describe(path string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err // its path is the temporary file's
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Writable reports why Write would fail, without changing anything.
func Writable(path string) error {
	resolved, info, err := target(path)
	if err != nil || info != nil && !info.Mode().IsRegular() {
		return describe(path, err)
	}
	f, err := createBeside(resolved)
	if err == nil {
		err = errors.Join(f.Close(), os.Remove(f.Name()))
	}
	return describe(path, err)
}

// Write replaces path, and keeps its permissions. A device or a pipe is written to instead.
func Write(path string, data []byte) error { return describe(path, write(path, data)) }

func write(path string, data []byte) error {
	path, info, err := target(path)
	if err != nil {
		return err
	}
	if info != nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, 0o666)
	}
	f, err := createBeside(path)
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	if _, err = f.Write(data); err == nil && info != nil {
		err = f.Chmod(info.Mode().Perm())
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	if err = os.Rename(f.Name(), path); err != nil {
		return err
	}
	return SyncDir(os.Open, filepath.Dir(path))
}

// An Opener is os.Open, or the Open of an os.Root.
type Opener func(name string) (*os.File, error)

// SyncDir makes a folder's entries durable. Windows has no such call, and journals them.
func SyncDir(open Opener, dir string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	f, err := open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
