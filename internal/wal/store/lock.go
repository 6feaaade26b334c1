package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spinwright/spinwright/internal/sys/file"
)

// A dirLock is two locks. That on wal.lock works everywhere. The claim on the folder holds even if someone
// deletes that file. Windows has no claims.
type dirLock struct {
	dir     *Dir
	file    *os.File
	created bool // the file was not there
	unclaim func()
}

// Lock implements Folder.
func (d *Dir) Lock() (Lock, error) {
	l, err := d.lock()
	if errors.Is(err, file.ErrHeld) {
		return nil, fmt.Errorf("%w: %s is open already", ErrLocked, d.path)
	} else if err != nil {
		return nil, err
	}
	return l, nil
}

// lock takes the file first, which picks one of the writers that start together.
func (d *Dir) lock() (*dirLock, error) {
	_, statErr := d.root.Lstat(lockName)
	// By its path, since Windows then lets nobody delete it. The folder was there a moment ago.
	f, err := os.OpenFile(d.Path(lockName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := file.TryLock(f); err != nil {
		f.Close()
		return nil, fmt.Errorf("locking %s: %w", lockName, err)
	}
	l := &dirLock{dir: d, file: f, created: errors.Is(statErr, fs.ErrNotExist)}
	if l.unclaim, err = file.Claim(d.root); err != nil {
		l.undoFile()
		return nil, err
	}
	return l, nil
}

func (l *dirLock) Unlock() error {
	l.unclaim()
	return file.Unlock(l.file)
}

func (l *dirLock) Undo() {
	l.unclaim()
	l.undoFile()
}

func (l *dirLock) undoFile() {
	if file.Unlock(l.file) == nil && l.created {
		_ = l.dir.Remove(lockName) // it is empty, and does no harm
	}
}
