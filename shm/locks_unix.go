//go:build unix

package shm

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/spinwright/spinwright/internal/sys/clock"
)

const directoryByte = 0 // slots start at 1

// deadlockPause is a few times as long as the directory is usually locked.
const deadlockPause = 50 * time.Microsecond

// lockByte locks or unlocks one byte. It returns false if the byte is another's.
func lockByte(f *os.File, command int, how int16, at uint32) (bool, error) {
	return lockSpan(f, command, how, span{int(at), int(at) + 1})
}

// shareSpan takes a shared lock. The kernel joins those of neighbouring objects, so its list stays short.
func shareSpan(f *os.File, command int, s span) error {
	got, err := lockSpan(f, command, unix.F_RDLCK, s)
	if err == nil && !got {
		return errors.New("another program has locked a part of the file")
	}
	return err
}

// isLocked asks whether any byte of a span is locked by another.
func isLocked(f *os.File, command int, s span) (bool, error) {
	lock := unix.Flock_t{Type: unix.F_WRLCK, Start: int64(s.start), Len: int64(s.len())}
	err := unix.FcntlFlock(f.Fd(), command, &lock)
	return lock.Type != unix.F_UNLCK, err
}

func lockSpan(f *os.File, command int, how int16, s span) (bool, error) {
	for {
		switch err := unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: how, Start: int64(s.start), Len: int64(s.len())}); {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
			return false, nil
		case errors.Is(err, unix.EDEADLK):
			// The kernel takes a process to be stuck when one of its threads waits. But a
			// goroutine that holds a directory waits for no other, and will soon release it.
			clock.Sleep(deadlockPause)
		case !errors.Is(err, unix.EINTR):
			return err == nil, err
		}
	}
}
