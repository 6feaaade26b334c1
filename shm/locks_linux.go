//go:build !nofutex

package shm

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

const noReserve = unix.MAP_NORESERVE

// A regionFile has open-file-description locks, which belong to it and not to the process.
type regionFile struct{ *os.File }

func openLockable(path string) (*regionFile, error) {
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	return &regionFile{f}, err
}

func (f *regionFile) lockDirectory() error {
	_, err := lockByte(f.File, unix.F_OFD_SETLKW, unix.F_WRLCK, directoryByte)
	return err
}

func (f *regionFile) unlockDirectory() { f.unlockSlot(directoryByte) }

func (f *regionFile) tryLockSlot(slot uint32) (bool, error) {
	return lockByte(f.File, unix.F_OFD_SETLK, unix.F_WRLCK, slot)
}

func (f *regionFile) unlockSlot(slot uint32) {
	_, _ = lockByte(f.File, unix.F_OFD_SETLK, unix.F_UNLCK, slot) // it goes with the file at the latest
}

// close unlocks first, since a child between fork and exec shares the description.
func (f *regionFile) close() error {
	_ = unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK})
	return f.Close()
}

func (f *regionFile) allocate(size int64) error {
	// A tmpfs undoes its work at every signal, so trying again might never end.
	err := unix.Fallocate(int(f.Fd()), 0, 0, size)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, unix.EINTR) {
		return f.fill(size)
	}
	return err
}
