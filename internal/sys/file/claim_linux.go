package file

import (
	"os"

	"golang.org/x/sys/unix"
)

// claim does not use flock, which programs and flock(1) use on their own data folders.
// A folder can take only shared record locks. So it takes one, and then looks for another's:
// of two claimants, at least one sees the other.
func claim(dir *os.File) error {
	if err := unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}); err != nil {
		return err
	}
	conflict := unix.Flock_t{Type: unix.F_WRLCK}
	if err := unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, &conflict); err != nil {
		return err
	}
	if conflict.Type != unix.F_UNLCK {
		return ErrHeld
	}
	return nil
}

func unclaim(dir *os.File) {
	_ = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}) // there may be no lock
}
