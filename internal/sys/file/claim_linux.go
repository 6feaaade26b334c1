package file

import (
	"errors"
	"hash/fnv"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// Claims are record locks on a folder, and not flock, which programs and flock(1) use on their
// own data folders. A folder can take only shared ones. So a claimant takes its lock, and then
// looks for a rival's: of two, at least one sees the other.
//
// Byte 0 stands for the folder. A name stands for a range, and a file for one byte of that.
const (
	folderByte = 0
	// Two of a thousand names share a range once in ten million times. That would refuse one of them.
	nameBits = 42
	// A second file of one name goes unnoticed once in a million times.
	identityBits = 20
)

// A span is the bytes from start up to end.
type span struct{ start, end int64 }

// take locks a byte, and returns ErrHeld if another has locked any in the rivals' spans.
func take(dir *os.File, at int64, rivals ...span) error {
	if err := unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK, Start: at, Len: 1}); err != nil {
		return err
	}
	for _, s := range rivals {
		if s.start == s.end {
			continue // a length of 0 would mean all the rest
		}
		conflict := unix.Flock_t{Type: unix.F_WRLCK, Start: s.start, Len: s.end - s.start}
		if err := unix.FcntlFlock(dir.Fd(), unix.F_OFD_GETLK, &conflict); err != nil {
			return err
		}
		if conflict.Type != unix.F_UNLCK {
			return ErrHeld
		}
	}
	return nil
}

func claim(dir *os.File) error { return take(dir, folderByte, span{folderByte, folderByte + 1}) }

func unclaim(dir *os.File) {
	_ = unix.FcntlFlock(dir.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK}) // there may be no lock
}

// ClaimName says, until release is called, that path means the file with this random identity.
// It returns ErrHeld while anyone says that it means another, even one that has been deleted.
// It does nothing where the folder cannot be read or locked, and outside Linux.
func ClaimName(path string, identity uint64) (release func(), err error) {
	hash := fnv.New64a()
	hash.Write([]byte(filepath.Base(path)))
	start := folderByte + 1 + int64(hash.Sum64()%(1<<nameBits))<<identityBits
	mine := start + int64(identity%(1<<identityBits))
	release, err = hold(os.Open, filepath.Dir(path), func(dir *os.File) error {
		return take(dir, mine, span{start, mine}, span{mine + 1, start + 1<<identityBits})
	})
	if err != nil && !errors.Is(err, ErrHeld) {
		return func() {}, nil
	}
	return release, err
}
