package file

import (
	"errors"
	"os"
)

// ErrHeld means that another open file has the lock.
var ErrHeld = errors.New("locked by another user of the file")

// Lock waits for f's lock.
func Lock(f *os.File) error { return lock(f, true) }

// TryLock takes f's lock or returns ErrHeld.
func TryLock(f *os.File) error { return lock(f, false) }

// Unlock gives up f's lock and closes it. Closing alone is not enough: a child
// process shares the lock from its fork until its exec.
func Unlock(f *os.File) error { return errors.Join(unlock(f), f.Close()) }
