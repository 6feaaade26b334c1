//go:build unix

package shm

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A regionFile is the file of a region that is ready.
type regionFile struct {
	*lockable
	header  header
	path    string // absolute, and without links
	info    os.FileInfo
	unclaim func()
}

func (f *regionFile) readHeader() (header, error) {
	info, err := f.Stat()
	if err != nil {
		return header{}, err
	}
	data := make([]byte, headerSize)
	n, err := f.ReadAt(data, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return header{}, err
	}
	return parseHeader(data[:n], info.Size())
}

// checkWhole returns an error if the file has been truncated or overwritten since it was opened.
func (f *regionFile) checkWhole() error {
	h, err := f.readHeader()
	if err == nil && h != f.header {
		return errors.New("the region has been overwritten by another")
	}
	return err
}

// checkName returns an error if another file has taken this one's name. It may have none:
// removing the file once all have attached is a usual way to clean up.
func (f *regionFile) checkName() error {
	if named, err := os.Stat(f.path); err == nil && !os.SameFile(f.info, named) {
		return errors.New("the file has been removed and made again, so newcomers do not share this region")
	}
	return nil
}

func (f *regionFile) close() error {
	if f.unclaim != nil {
		f.unclaim()
	}
	return f.lockable.close()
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
