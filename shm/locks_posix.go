//go:build unix && (!linux || nofutex)

package shm

import (
	"os"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

const noReserve = 0

// POSIX locks belong to the process, and closing any descriptor of a file drops
// them all. So the Regions of one file share one descriptor, and keep count among
// themselves. Nothing else in the process may open the file.
type sharedFile struct {
	*os.File
	info      os.FileInfo
	users     int
	slots     map[uint32]*lockable
	uses      map[span][]*lockable
	directory sync.Mutex
}

var (
	filesMu sync.Mutex
	files   []*sharedFile
)

type lockable struct{ *sharedFile }

func openLockable(path string, flags int) (*lockable, error) {
	filesMu.Lock()
	defer filesMu.Unlock()
	if info, err := os.Stat(path); err == nil && flags&os.O_EXCL == 0 {
		if i := slices.IndexFunc(files, func(f *sharedFile) bool { return os.SameFile(f.info, info) }); i >= 0 {
			files[i].users++
			return &lockable{files[i]}, nil
		}
	}
	f, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		f.Close()
		return nil, err
	}
	shared := &sharedFile{File: f, info: info, users: 1, slots: map[uint32]*lockable{}, uses: map[span][]*lockable{}}
	files = append(files, shared)
	return &lockable{shared}, nil
}

func (f *lockable) lockDirectory() error {
	f.directory.Lock()
	_, err := lockByte(f.File, unix.F_SETLKW, unix.F_WRLCK, directoryByte)
	if err != nil {
		f.directory.Unlock()
	}
	return err
}

func (f *lockable) unlockDirectory() {
	f.unlockByte(directoryByte)
	f.directory.Unlock()
}

func (f *lockable) unlockByte(at uint32) {
	_, _ = lockByte(f.File, unix.F_SETLK, unix.F_UNLCK, at) // it goes with the file at the latest
}

func (f *lockable) tryLockSlot(slot uint32) (got bool, err error) {
	filesMu.Lock()
	defer filesMu.Unlock()
	if f.slots[slot] == nil {
		got, err = lockByte(f.File, unix.F_SETLK, unix.F_WRLCK, slot)
		if got {
			f.slots[slot] = f
		}
	}
	return got, err
}

func (f *lockable) unlockSlot(slot uint32) {
	filesMu.Lock()
	defer filesMu.Unlock()
	f.unlockByte(slot)
	delete(f.slots, slot)
}

func (f *lockable) beginUse(s span) error {
	filesMu.Lock()
	defer filesMu.Unlock()
	err := shareSpan(f.File, unix.F_SETLK, s)
	if err == nil {
		f.uses[s] = append(f.uses[s], f)
	}
	return err
}

func (f *lockable) endUse(s span) {
	filesMu.Lock()
	defer filesMu.Unlock()
	f.leave(s)
}

func (f *lockable) leave(s span) {
	if f.uses[s] = slices.DeleteFunc(f.uses[s], func(user *lockable) bool { return user == f }); len(f.uses[s]) == 0 {
		delete(f.uses, s)
		_, _ = lockSpan(f.File, unix.F_SETLK, unix.F_UNLCK, s) // it goes with the file at the latest
	}
}

func (f *lockable) isUsedByOthers(s span) (bool, error) {
	filesMu.Lock()
	defer filesMu.Unlock()
	if len(f.uses[s]) > 0 {
		return true, nil
	}
	return isLocked(f.File, unix.F_GETLK, s)
}

func (f *lockable) close() error {
	filesMu.Lock()
	defer filesMu.Unlock()
	for s := range f.uses {
		f.leave(s)
	}
	for slot, owner := range f.slots {
		if owner == f {
			f.unlockByte(slot)
			delete(f.slots, slot)
		}
	}
	f.users--
	if f.users > 0 {
		return nil
	}
	files = slices.DeleteFunc(files, func(other *sharedFile) bool { return other == f.sharedFile })
	return f.Close()
}

func (f *lockable) allocate(size int64) error { return f.fill(size) }
