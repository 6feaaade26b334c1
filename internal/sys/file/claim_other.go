//go:build !linux

package file

import "os"

func claim(dir *os.File) error { return TryLock(dir) }

func unclaim(dir *os.File) { _ = unlock(dir) } // there may be no lock
