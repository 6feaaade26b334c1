//go:build !nofutex

package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/spinwright/spinwright/internal/sys/file"
)

const noReserve = unix.MAP_NORESERVE

// A lockable has open-file-description locks, which belong to it and not to the process.
type lockable struct{ *os.File }

func openLockable(path string, flags int) (*lockable, error) {
	f, err := os.OpenFile(path, os.O_RDWR|flags, 0o600)
	return &lockable{f}, err
}

func (f *lockable) lockDirectory() error {
	_, err := lockByte(f.File, unix.F_OFD_SETLKW, unix.F_WRLCK, directoryByte)
	return err
}

func (f *lockable) unlockDirectory() { f.unlockSlot(directoryByte) }

func (f *lockable) tryLockSlot(slot uint32) (bool, error) {
	return lockByte(f.File, unix.F_OFD_SETLK, unix.F_WRLCK, slot)
}

func (f *lockable) unlockSlot(slot uint32) {
	_, _ = lockByte(f.File, unix.F_OFD_SETLK, unix.F_UNLCK, slot) // it goes with the file at the latest
}

func (f *lockable) beginUse(s span) error { return shareSpan(f.File, unix.F_OFD_SETLK, s) }

func (f *lockable) endUse(s span) {
	_, _ = lockSpan(f.File, unix.F_OFD_SETLK, unix.F_UNLCK, s) // it goes with the file at the latest
}

func (f *lockable) isUsedByOthers(s span) (bool, error) { return isLocked(f.File, unix.F_OFD_GETLK, s) }

// close unlocks first, since a child between fork and exec shares the description.
func (f *lockable) close() error {
	_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	return f.Close()
}

func (f *lockable) allocate(size int64) error {
	err := file.Allocate(f.File, size)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return f.fill(size)
	}
	return err
}
