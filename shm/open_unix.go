//go:build unix

package shm

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"syscall"

	"github.com/spinwright/spinwright/internal/sys/file"
)

var (
	errUnfinished = fmt.Errorf("the region has not been created yet: %w", fs.ErrNotExist)
	errSuperseded = errors.New("an earlier region with this name is still in use, though its file has been removed or emptied; " +
		"the two would share no lock, so close that one or end its processes first")
	// errAgain means that the file came or went while it was being opened.
	errAgain = errors.New("try again")
)

// openFile opens a region's file, and returns its header. It creates one of this size, unless that is 0.
func openFile(path string, size uint64) (*regionFile, header, error) {
	for {
		f, err := tryOpenFile(path, size)
		if err == nil {
			return f, f.header, nil
		}
		if !errors.Is(err, errAgain) {
			return nil, header{}, err
		}
	}
}

func tryOpenFile(path string, size uint64) (*regionFile, error) {
	l, created, err := openOrCreate(path, size != 0)
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err // the caller names the path
	}
	if err != nil {
		return nil, err
	}
	f := &regionFile{lockable: l}
	if err := f.prepare(path, size, created); err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// openOrCreate does not ask to create a file that exists. In a folder such as /dev/shm,
// fs.protected_regular refuses that for another user's file, whatever its permissions.
func openOrCreate(path string, mayCreate bool) (l *lockable, created bool, err error) {
	l, err = openLockable(path, 0)
	if !mayCreate || !errors.Is(err, fs.ErrNotExist) {
		return l, false, err
	}
	if _, err := os.Readlink(path); err == nil { // O_EXCL would refuse to create its target
		l, err = openLockable(path, os.O_CREATE)
		return l, false, err
	}
	l, err = openLockable(path, os.O_CREATE|os.O_EXCL)
	if errors.Is(err, fs.ErrExist) {
		return nil, false, errAgain
	}
	return l, true, err
}

// prepare reads the header and claims the file's name. If there is a size, it first
// finishes the file's creation, whoever began it.
func (f *regionFile) prepare(path string, size uint64, created bool) error {
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.Join(err, errors.New("not a regular file"))
	}
	if err := f.lockDirectory(); err != nil {
		return err
	}
	defer f.unlockDirectory()
	err := f.locate(path)
	if err == nil && f.info.Size() != 0 {
		f.header, err = f.readHeader()
	}
	switch {
	case err != nil:
		return err
	case f.header.ready:
		return f.claimName()
	case size == 0:
		return errUnfinished
	}
	if err := f.create(size); err != nil {
		err = errors.Join(err, f.Truncate(0))
		if created {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	}
	return nil
}

// locate returns errAgain if the file is no longer at path, as when a creator that failed has removed it.
func (f *regionFile) locate(path string) (err error) {
	if f.info, err = f.Stat(); err != nil {
		return err
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(f.info, named) {
		return errAgain
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // /proc/self/fd/3 may lead to a file with no name
		path = resolved
	}
	f.path, err = filepath.Abs(path)
	return err
}

func (f *regionFile) create(size uint64) (err error) {
	if f.info.Size() == 0 {
		// The header goes first, in one write, so whatever a killed creator leaves is known to be ours.
		f.header = header{version: version, size: size, id: rand.Uint64()}
		_, err = f.WriteAt(f.header.encode(), 0)
	}
	// A page that a full tmpfs cannot supply would kill the process on first touch.
	if err == nil {
		err = f.allocate(int64(f.header.size))
	}
	f.header.ready = true
	if err == nil {
		_, err = f.WriteAt(f.header.encode(), 0)
	}
	if err != nil {
		return fmt.Errorf("allocating %d bytes: %w", f.header.size, err)
	}
	return f.claimName()
}

func (f *lockable) fill(size int64) error {
	zeros := make([]byte, 1<<16)
	for at := int64(headerSize); at < size; at += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(int64(len(zeros)), size-at)], at); err != nil {
			return err
		}
	}
	return nil
}

// claimName keeps two regions of one name from being in use at once.
func (f *regionFile) claimName() (err error) {
	identity := f.header.id // which tells a file that was emptied and used again
	if stat, ok := f.info.Sys().(*syscall.Stat_t); ok {
		identity ^= stat.Ino // which tells a copy
	}
	if f.unclaim, err = file.ClaimName(f.path, identity); err != nil {
		return errSuperseded
	}
	return nil
}
