package file

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// SyncData makes f's bytes and size durable, but not its times.
func SyncData(f *os.File) error {
	for {
		switch err := unix.Fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, unix.EINTR):
			return &os.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}

// Allocate makes f at least so long, with zeros, and reserves the space. It may fail with EINTR:
// a tmpfs undoes its work at every signal, so trying again might never end.
func Allocate(f *os.File, size int64) error {
	return os.NewSyscallError("fallocate", unix.Fallocate(int(f.Fd()), 0, 0, size))
}
