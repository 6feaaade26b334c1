//go:build unix

package shm

import (
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const directoryByte = 0 // slots start at 1

// openFile opens or creates a region's file, and returns its header.
func openFile(path string, size uint64) (*regionFile, header, error) {
	for {
		_, statErr := os.Lstat(path)
		f, err := openLockable(path)
		if pathErr, ok := errors.AsType[*os.PathError](err); ok {
			err = pathErr.Err // the caller names the path
		}
		if err != nil {
			return nil, header{}, err
		}
		h, current, err := f.prepare(path, size, statErr != nil)
		if err == nil && current {
			return f, h, nil
		}
		if err = errors.Join(err, f.close()); err != nil {
			return nil, header{}, err
		}
	}
}

// prepare finishes the file's creation, whoever began it. current is false if a
// creator that failed has removed the file meanwhile.
func (f *regionFile) prepare(path string, size uint64, mine bool) (h header, current bool, err error) {
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return h, false, errors.Join(err, errors.New("not a regular file"))
	}
	if err := f.lockDirectory(); err != nil {
		return h, false, err
	}
	defer f.unlockDirectory()
	info, err := f.Stat()
	if err != nil {
		return h, false, err
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(info, named) {
		return h, false, nil // the caller opens it again
	}
	if info.Size() == 0 {
		// The header goes first, in one write, so whatever a killed creator leaves is known to be ours.
		h = header{size: size, id: rand.Uint64()}
		_, err = f.WriteAt(h.encode(), 0)
	} else {
		data := make([]byte, headerSize)
		n, readErr := f.ReadAt(data, 0)
		if readErr != nil && !errors.Is(readErr, io.EOF) {
			return h, false, readErr
		}
		h, err = parseHeader(data[:n], info.Size())
		if err != nil || h.ready {
			return h, true, err
		}
	}
	// A page that a full tmpfs cannot supply would kill the process on first touch.
	h.ready = true
	if err == nil {
		err = f.allocate(int64(h.size))
	}
	if err == nil {
		_, err = f.WriteAt(h.encode(), 0)
	}
	if err != nil {
		err = errors.Join(fmt.Errorf("allocating %d bytes: %w", h.size, err), f.Truncate(0))
		if mine {
			err = errors.Join(err, os.Remove(path))
		}
	}
	return h, true, err
}

func (f *regionFile) fill(size int64) error {
	zeros := make([]byte, 1<<16)
	for at := int64(headerSize); at < size; at += int64(len(zeros)) {
		if _, err := f.WriteAt(zeros[:min(int64(len(zeros)), size-at)], at); err != nil {
			return err
		}
	}
	return nil
}

func (f *regionFile) mapAll(size uint64) ([]byte, error) {
	if size > math.MaxInt {
		return nil, fmt.Errorf("the region's %d bytes do not fit in the address space", size)
	}
	p, err := unix.MmapPtr(int(f.Fd()), 0, nil, uintptr(size), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil {
		return nil, fmt.Errorf("mapping: %w", err)
	}
	return unsafe.Slice((*byte)(p), size), nil
}

func unmap(mem []byte) { _ = unix.MunmapPtr(unsafe.Pointer(&mem[0]), uintptr(len(mem))) } // the range is valid

// replaceWithZeros replaces a mapping with zeros, in one step.
func replaceWithZeros(mem []byte) error {
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&mem[0]), uintptr(len(mem)), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_FIXED|unix.MAP_PRIVATE|unix.MAP_ANON|noReserve)
	return err
}

// lockByte locks or unlocks one byte. It returns false if the byte is another's.
func lockByte(f *os.File, command int, how int16, at uint32) (bool, error) {
	for {
		switch err := unix.FcntlFlock(f.Fd(), command, &unix.Flock_t{Type: how, Start: int64(at), Len: 1}); {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EACCES):
			return false, nil
		case !errors.Is(err, unix.EINTR):
			return err == nil, err
		}
	}
}
