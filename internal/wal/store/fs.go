package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spinwright/spinwright/internal/sys/file"
)

// A Folder is where a log keeps its files. Tests supply one that loses and tears writes.
type Folder interface {
	// Path names a file in messages.
	Path(name string) string
	// Lock keeps other openers out until the result is closed.
	Lock() (io.Closer, error)
	List() ([]string, error)
	Open(name string) (File, error)
	// Create makes an empty file, in place of any with that name.
	Create(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Sync makes creations, renames and removals durable.
	Sync() error
}

// A File is an open file in a Folder.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
}

// Dir is a Folder on disk.
type Dir string

// MakeDir creates a folder and its parents, durably.
func MakeDir(path string) (Dir, error) {
	if path == "" {
		return "", errors.New("the folder's name is empty")
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	_, err = os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		_, err = MakeDir(filepath.Dir(path))
		if err == nil {
			err = os.Mkdir(path, 0o700)
			if err == nil || errors.Is(err, fs.ErrExist) {
				err = file.SyncDir(filepath.Dir(path))
			}
		}
	}
	return Dir(path), err
}

// Path implements Folder.
func (d Dir) Path(name string) string { return filepath.Join(string(d), name) }

// Lock implements Folder.
func (d Dir) Lock() (io.Closer, error) {
	f, err := os.OpenFile(d.Path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.TryLock(f); err != nil {
		f.Close()
		if errors.Is(err, file.ErrHeld) {
			return nil, fmt.Errorf("the log in %s is open already: %w", d, err)
		}
		return nil, fmt.Errorf("locking %s: %w", f.Name(), err)
	}
	return f, nil
}

// List implements Folder.
func (d Dir) List() (names []string, err error) {
	entries, err := os.ReadDir(string(d))
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names, err
}

func (d Dir) open(name string, flags int) (File, error) {
	f, err := os.OpenFile(d.Path(name), os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	return diskFile{f}, nil
}

// Open implements Folder.
func (d Dir) Open(name string) (File, error) { return d.open(name, 0) }

// Create implements Folder.
func (d Dir) Create(name string) (File, error) { return d.open(name, os.O_CREATE|os.O_TRUNC) }

// Rename implements Folder.
func (d Dir) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements Folder.
func (d Dir) Remove(name string) error { return os.Remove(d.Path(name)) }

// Sync implements Folder.
func (d Dir) Sync() error { return file.SyncDir(string(d)) }

type diskFile struct{ *os.File }

func (f diskFile) Size() (int64, error) {
	info, err := f.Stat()
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}
