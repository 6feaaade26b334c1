package file

import (
	"errors"
	"io/fs"
	"os"
	"syscall"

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

// SurelyLeadsTo reports whether a name in a folder leads to a file. If it says no, ask os.Stat.
//
// That would read the file's times. Since Linux 6.13 the next write then changes them,
// and its sync has the inode to write too, which nearly doubles its cost.
func SurelyLeadsTo(dir *os.File, name string, file fs.FileInfo) bool {
	var named unix.Statx_t
	want, ok := file.Sys().(*syscall.Stat_t)
	return ok && unix.Statx(int(dir.Fd()), name, 0, unix.STATX_INO, &named) == nil &&
		named.Ino == want.Ino && unix.Mkdev(named.Dev_major, named.Dev_minor) == uint64(want.Dev) //nolint:unconvert // it is 32 bits on MIPS
}
