package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spinwright/spinwright/internal/sys/file"
)

// Dir is a Folder on disk.
type Dir string

// FindDir returns a folder, which need not exist, whatever the working folder later is.
func FindDir(path string) (Dir, error) {
	if path == "" {
		return "", errors.New("the folder's name is empty")
	}
	path, err := filepath.Abs(path)
	return Dir(path), err
}

// Make creates d and its parents, durably.
func (d Dir) Make() error {
	parent := filepath.Dir(string(d))
	if _, err := os.Stat(string(d)); !errors.Is(err, fs.ErrNotExist) || parent == string(d) {
		return err
	}
	if err := Dir(parent).Make(); err != nil {
		return err
	}
	if err := os.Mkdir(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return file.SyncDir(parent)
}

// Path implements Folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// List implements Folder.
func (d Dir) List() (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (d Dir) open(name string, flags int) (File, error) {
	f, err := file.OpenRemovable(d.Path(name), flags)
	if err != nil {
		return nil, err
	}
	return diskFile{f}, nil
}

// Open implements Folder.
func (d Dir) Open(name string) (File, error) { return d.open(name, os.O_RDONLY) }

// Edit implements Folder.
func (d Dir) Edit(name string) (File, error) { return d.open(name, os.O_RDWR) }

// Create implements Folder.
func (d Dir) Create(name string) (File, error) { return d.open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL) }

// Rename implements Folder.
func (d Dir) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements Folder.
func (d Dir) Remove(name string) error { return os.Remove(d.Path(name)) }

// Sync implements Folder.
func (d Dir) Sync() error { return file.SyncDir(string(d)) }

// Background implements Folder.
func (Dir) Background(work func()) { go work() }

type diskFile struct{ *os.File }

func (f diskFile) Allocate(size int64) error { return file.Allocate(f.File, size) }
func (f diskFile) Sync() error               { return file.SyncData(f.File) }

func (f diskFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
