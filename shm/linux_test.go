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
