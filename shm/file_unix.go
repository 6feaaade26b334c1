//go:build unix

package shm

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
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

// upgrade brings the file to the present version, unless it has that. It is called under the directory's lock, with no slot.
func (f *regionFile) upgrade(convert func()) error {
	if f.header.version == version {
		return nil
	}
	upgraded := f.header
	upgraded.version = version
	if now, err := f.readHeader(); err != nil || now == upgraded { // as by another that has just attached
		f.header = upgraded
		return err
	}
	if used, err := f.isUsedByOthers(span{1, MaxAttached + 1}); err != nil || used {
		return cmp.Or(err, fmt.Errorf("the region has layout version %d, and cannot be upgraded while %w by a process of an older release", f.header.version, ErrInUse))
	}
	convert()
	f.header = upgraded
	_, err := f.WriteAt(upgraded.encode(), 0) // in one write, which no kill divides
	return err
}
