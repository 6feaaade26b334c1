//go:build linux

package shm

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// In its own namespace the holder is process 1, an ID that lives on out here.
func TestDeadHolderInAnotherPIDNamespace(t *testing.T) {
	deadHolder(t, &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWPID})
}

func TestFullTmpfs(t *testing.T) {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=64k"); err != nil {
		t.Skip("cannot mount a small tmpfs: ", err)
	}
	defer func() { check(syscall.Unmount(dir, syscall.MNT_DETACH)) }()
	path := filepath.Join(dir, "region")
	_, err := Open(path, 1<<20)
	is(t, err, syscall.ENOSPC)
	if _, err := os.Stat(path); !errors.Is(err, os.ErrNotExist) {
		t.Error("the failed file was left behind")
	}
	check(must(Open(path, 4096)).Close())
}

// In a folder such as /dev/shm, the kernel refuses O_CREAT on another user's file, even to root.
func TestAnotherUsersFileInAStickyFolder(t *testing.T) {
	if setting, _ := os.ReadFile("/proc/sys/fs/protected_regular"); len(setting) == 0 || setting[0] == '0' || os.Getuid() != 0 {
		t.Skip("it needs root and fs.protected_regular")
	}
	path := tempPath(t)
	attach(t, path)
	const nobody = 65534
	check(errors.Join(os.Chmod(filepath.Dir(path), os.ModeSticky|0o777), os.Chown(path, nobody, nobody)))
	attach(t, path)
}
