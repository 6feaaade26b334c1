//go:build !linux

package file

import "os"

func claim(dir *os.File) error { return TryLock(dir) }

func unclaim(dir *os.File) { _ = unlock(dir) } // there may be no lock

// ClaimName does nothing here. See claim_linux.go.
func ClaimName(string, uint64) (release func(), err error) { return func() {}, nil }
