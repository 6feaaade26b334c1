package wal

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/spinwright/spinwright/internal/wal/store"
)

// A disk is a Folder in memory that knows what has not been synced.
type disk struct {
	mu            sync.Mutex
	names         map[string]*inode
	durableNames  map[string]*inode
	calls, failAt int  // call number failAt fails
	dead          bool // and so does every one after it
}

type inode struct {
	data, durable []byte
	unsynced      []change
}

// A change is a write, or a truncation if data is nil.
type change struct {
	at   int
	data []byte
}

func (c change) apply(to []byte) []byte {
	to = append(to, make([]byte, max(0, c.at+len(c.data)-len(to)))...)
	if copy(to[c.at:], c.data); c.data == nil {
		return to[:c.at]
	}
	return to
}

func newDisk() *disk { return &disk{names: map[string]*inode{}, durableNames: map[string]*inode{}} }

var errInjected = errors.New("no space left on device")

// crash returns the disk after a power cut. Each unsynced change to a file or a
// name is kept, lost or torn independently of the others, which also reorders
// them. With a nil rng only the process has died, and everything is kept.
func (d *disk) crash(rng *rand.Rand) *disk {
	d.mu.Lock()
	defer d.mu.Unlock()
	after := newDisk()
	if rng == nil {
		after.names, after.durableNames = d.names, d.durableNames
		return after
	}
	all := maps.Clone(d.names)
	maps.Copy(all, d.durableNames)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		node := []map[string]*inode{d.names, d.durableNames}[rng.IntN(2)][name]
		if node == nil {
			continue
		}
		data := slices.Clone(node.durable)
		for _, c := range node.unsynced {
			if fate := rng.IntN(4); fate == 0 && c.data != nil {
				from := rng.IntN(len(c.data))
				c = change{c.at + from, c.data[from : from+1+rng.IntN(len(c.data)-from)]}
			} else if fate == 1 {
				continue
			}
			data = c.apply(data)
		}
		after.names[name] = &inode{data: data, durable: slices.Clone(data)}
	}
	after.durableNames = maps.Clone(after.names)
	return after
}

func (d *disk) do(f func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.calls++; d.calls == d.failAt || d.dead && d.failAt > 0 && d.calls > d.failAt {
		return errInjected
	}
	return f()
}

func (d *disk) contents() map[string]string {
	files := map[string]string{}
	for name, node := range d.names {
		files[name] = string(node.data)
	}
	return files
}

func diskWith(files map[string]string) *disk {
	d := newDisk()
	for name, data := range files {
		d.names[name] = &inode{data: []byte(data), durable: []byte(data)}
	}
	d.durableNames = maps.Clone(d.names)
	return d
}

func (d *disk) Path(name string) string  { return name }
func (d *disk) Lock() (io.Closer, error) { return io.NopCloser(nil), nil }

func (d *disk) List() (names []string, err error) {
	err = d.do(func() error { names = slices.Collect(maps.Keys(d.names)); return nil })
	return names, err
}

func (d *disk) Open(name string) (f store.File, err error) {
	err = d.do(func() error {
		if d.names[name] == nil {
			return fs.ErrNotExist
		}
		f = file{d, d.names[name]}
		return nil
	})
	return f, err
}

func (d *disk) Create(name string) (f store.File, err error) {
	err = d.do(func() error { d.names[name] = new(inode); f = file{d, d.names[name]}; return nil })
	return f, err
}

func (d *disk) Rename(from, to string) error {
	return d.do(func() error { d.names[to] = d.names[from]; delete(d.names, from); return nil })
}

func (d *disk) Remove(name string) error {
	return d.do(func() error { delete(d.names, name); return nil })
}

func (d *disk) Sync() error {
	return d.do(func() error { d.durableNames = maps.Clone(d.names); return nil })
}

type file struct {
	disk *disk
	*inode
}

func (f file) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.disk.do(func() error {
		if n = copy(p, f.data[min(at, int64(len(f.data))):]); n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

func (f file) change(c change) error {
	return f.disk.do(func() error { f.data, f.unsynced = c.apply(f.data), append(f.unsynced, c); return nil })
}

func (f file) WriteAt(p []byte, at int64) (int, error) {
	return len(p), f.change(change{int(at), slices.Clone(p)})
}

func (f file) Truncate(size int64) error { return f.change(change{at: int(size)}) }
func (f file) Close() error              { return nil }

func (f file) Size() (size int64, err error) {
	err = f.disk.do(func() error { size = int64(len(f.data)); return nil })
	return size, err
}

func (f file) Sync() error {
	return f.disk.do(func() error { f.durable, f.unsynced = slices.Clone(f.data), nil; return nil })
}
