package touch

import (
	"encoding/binary"
	"errors"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// notify has the kernel watch some folders. It returns a function that stops, and returns what was opened
// in them, themselves included. That is not ok if anything may have been missed.
func notify(folders []string) func() (opened []string, ok bool) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return func() ([]string, bool) { return nil, false }
	}
	watched, ok := map[uint32]string{}, true
	for _, dir := range folders {
		id, err := unix.InotifyAddWatch(fd, dir, unix.IN_OPEN)
		watched[uint32(id)], ok = dir, ok && err == nil
	}
	return func() (opened []string, _ bool) {
		defer unix.Close(fd)
		buffer := make([]byte, 64<<10)
		for {
			n, err := unix.Read(fd, buffer)
			if err != nil {
				return opened, ok && errors.Is(err, unix.EAGAIN)
			}
			// An event is four words: the watch, the mask, a cookie and the length of the name that follows.
			for events := buffer[:n]; len(events) > 0; {
				word := func(i int) uint32 { return binary.NativeEndian.Uint32(events[4*i:]) }
				end := unix.SizeofInotifyEvent + int(word(3))
				opened = append(opened, filepath.Join(watched[word(0)], unix.ByteSliceToString(events[unix.SizeofInotifyEvent:end])))
				ok, events = ok && word(1)&unix.IN_Q_OVERFLOW == 0, events[end:]
			}
		}
	}
}
