package file

import (
	"errors"
	"os"
)

// Claim keeps other claimants of a folder out until release is called, or returns ErrHeld.
// Unlike a lock file, a claim cannot be deleted. It only backs one up: where the
// folder cannot be locked, as on Windows and some network file systems, it does nothing.
func Claim(dir *os.Root) (release func(), err error) { return hold(dir.Open, ".", claim) }

func hold(open Opener, dir string, take func(*os.File) error) (release func(), err error) {
	f, err := open(dir)
	if err != nil {
		return nil, err
	}
	release = func() {
		unclaim(f)
		f.Close()
	}
	if errors.Is(take(f), ErrHeld) {
		release()
		return nil, ErrHeld
	}
	return release, nil
}
