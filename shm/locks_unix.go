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
	for {
		switch err := unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: how, Start: int64(at), Len: 1}); {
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
