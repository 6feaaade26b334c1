package store

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/spinwright/spinwright/internal/sys/clock"
	"github.com/spinwright/spinwright/internal/sys/file"
)

// A Dir is a Folder on disk. It holds the folder itself, wherever that is moved, and whatever its path leads to later.
type Dir struct {
	root *os.Root
	self *os.File
	path string // as it was
}

// OpenDir opens a folder. If create is set, it first makes it and its parents, durably.
func OpenDir(path string, create bool) (*Dir, error) {
	if path == "" {
		return nil, errors.New("the folder's name is empty")
	}
	path, err := filepath.Abs(path)
	if err == nil && create {
		err = makeDir(path)
	}
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(path)
	if err != nil {
		return nil, err
	}
	d := &Dir{root: root, path: path}
	if d.self, err = root.Open("."); err != nil {
		return nil, errors.Join(d.located(err), root.Close())
	}
	return d, nil
}

func makeDir(path string) error {
	parent := filepath.Dir(path)
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || parent == path {
		return err
	}
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return file.SyncDir(os.Open, parent)
}

// Close implements Folder.
func (d *Dir) Close() error { return errors.Join(d.self.Close(), d.root.Close()) }

// Path implements Folder.
func (d *Dir) Path(name string) string { return filepath.Join(d.path, name) }

// located puts the folder's path into an error, where a Root gives only the file's name.
func (d *Dir) located(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok && !filepath.IsAbs(e.Path) {
		e.Path = d.Path(e.Path)
	}
	return err
}

// List implements Folder.
func (d *Dir) List() ([]string, error) {
	f, err := d.root.Open(".")
	if err != nil {
		return nil, d.located(err)
	}
	defer f.Close()
	return f.Readdirnames(0)
}

// linkTarget returns where a link leads, as to a segment that was moved to another disk. A Root follows none out of its folder.
func (d *Dir) linkTarget(name string) (path string, isLink bool) {
	target, err := d.root.Readlink(name)
	if !filepath.IsAbs(target) {
		target = d.path + string(filepath.Separator) + target // cleaning would misread ".." after a link
	}
	return target, err == nil
}

func (d *Dir) openFile(name string, flags int) (*os.File, error) {
	f, err := d.root.OpenFile(name, flags, 0o600)
	if err == nil {
		return f, nil
	}
	if target, isLink := d.linkTarget(name); isLink && flags&os.O_EXCL == 0 {
		return os.OpenFile(target, flags, 0o600)
	}
	return nil, d.located(err)
}

func (d *Dir) open(name string, flags int) (File, error) {
	f, err := d.openFile(name, flags)
	if err != nil {
		return nil, err
	}
	opened := &diskFile{File: f}
	if flags != os.O_RDONLY {
		if opened.info, err = f.Stat(); err != nil {
			return nil, errors.Join(err, f.Close())
		}
	}
	return opened, nil
}

// Open implements Folder.
func (d *Dir) Open(name string) (File, error) { return d.open(name, os.O_RDONLY) }

// Edit implements Folder.
func (d *Dir) Edit(name string) (File, error) { return d.open(name, os.O_RDWR) }

// Create implements Folder.
func (d *Dir) Create(name string) (File, error) { return d.open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL) }

// Has implements Folder.
func (d *Dir) Has(name string, f File) (bool, error) {
	opened, _ := f.(*diskFile)
	if file.SurelyLeadsTo(d.self, name, opened.info) {
		return true, nil
	}
	named, err := d.root.Lstat(name)
	if err == nil && named.Mode()&fs.ModeSymlink != 0 {
		target, _ := d.linkTarget(name)
		named, err = os.Stat(target)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil && os.SameFile(named, opened.info), d.located(err)
}

// Rename implements Folder.
func (d *Dir) Rename(from, to string) error { return d.root.Rename(from, to) }

// Remove implements Folder.
func (d *Dir) Remove(name string) error { return d.located(d.root.Remove(name)) }

// Sync implements Folder.
func (d *Dir) Sync() error { return d.located(file.SyncDir(d.root.Open, ".")) }

// Background implements Folder.
func (*Dir) Background(work func()) { go work() }

// Later implements Folder.
func (*Dir) Later(delay time.Duration, work func()) { clock.AfterFunc(delay, work) }

type diskFile struct {
	*os.File
	info fs.FileInfo // nil if it is only for reading
}

func (f *diskFile) Allocate(size int64) error { return file.Allocate(f.File, size) }
func (f *diskFile) Sync() error               { return file.SyncData(f.File) }

// Size does not use Stat, which slows the next sync down: see file.SurelyLeadsTo.
func (f *diskFile) Size() (int64, error) { return f.Seek(0, io.SeekEnd) }
