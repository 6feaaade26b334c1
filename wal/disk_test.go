package wal

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spinwright/spinwright/internal/wal/store"
)

// A disk is a Folder in memory that knows what has not been synced.
type disk struct {
	mu           sync.Mutex
	names        map[string]*inode
	durableNames map[string]*inode
	renames      [][2]string // since the folder was synced

	calls, failAt int    // call number failAt fails
	dead          bool   // and so does every one after it
	failed        string // the call that did
	// before is told of each call, such as "sync wal.control", and may fail it or hold it up.
	before func(call string) error

	timers         []func() // which run only when time passes
	cannotAllocate bool
	concurrent     bool       // background work has goroutines of its own
	evictions      *rand.Rand // if set, the cache now and then drops what a failed sync left in it
}

type inode struct {
	data, durable []byte // the cache, and the disk
	unsynced      []change
}

// A change is a write, or a new size if data is nil.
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

// onceSynced returns what the disk will have when the changes that it knows of are written.
func (n *inode) onceSynced() []byte { return n.applyUnsynced(slices.Clone(n.durable)) }

func (n *inode) applyUnsynced(data []byte) []byte {
	for _, c := range n.unsynced {
		data = c.apply(data)
	}
	return data
}

func newDisk() *disk { return diskWith(nil) }

func diskWith(files map[string]string) *disk {
	d := &disk{names: map[string]*inode{}}
	for name, data := range files {
		d.names[name] = &inode{data: []byte(data), durable: []byte(data)}
	}
	d.durableNames = maps.Clone(d.names)
	return d
}

func (d *disk) contents() map[string]string {
	d.mu.Lock()
	defer d.mu.Unlock()
	files := map[string]string{}
	for name, node := range d.names {
		files[name] = string(node.data)
	}
	return files
}

var errInjected = errors.New("no space left on device")

// restart returns the disk after the process has died. The OS keeps everything.
func (d *disk) restart() *disk {
	return &disk{names: d.names, durableNames: d.durableNames, renames: d.renames, cannotAllocate: d.cannotAllocate, evictions: d.evictions}
}

// powerCut returns the disk after one. Each unsynced change to a file or a name is
// kept, lost or torn independently of the others, which also reorders them. A rename is one change.
func (d *disk) powerCut(rng *rand.Rand) *disk {
	files := map[string]string{}
	all := maps.Clone(d.names)
	maps.Copy(all, d.durableNames)
	kept := map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		kept[name] = rng.IntN(2)
	}
	for range d.renames { // one may follow from another
		for _, r := range d.renames {
			either := kept[r[0]] | kept[r[1]]
			kept[r[0]], kept[r[1]] = either, either
		}
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		node := []map[string]*inode{d.durableNames, d.names}[kept[name]][name]
		if node == nil {
			continue
		}
		data := slices.Clone(node.durable)
		for _, c := range node.unsynced {
			if fate := rng.IntN(4); fate == 0 && len(c.data) > 0 {
				from := rng.IntN(len(c.data))
				c = change{c.at + from, c.data[from : from+1+rng.IntN(len(c.data)-from)]}
			} else if fate == 1 {
				continue
			}
			data = c.apply(data)
		}
		files[name] = string(data)
	}
	after := diskWith(files)
	after.cannotAllocate, after.evictions = d.cannotAllocate, d.evictions
	return after
}

// sectorSize is the largest page that the log allows for.
const sectorSize = 64 << 10

// garbleControl ruins each sector of the control file that is being written, as some disks do in a power cut.
func (d *disk) garbleControl() {
	if node := d.names["wal.control"]; node != nil {
		for i, c := range node.unsynced {
			node.unsynced[i] = change{at: c.at, data: []byte{}}
			node.durable = change{c.at &^ (sectorSize - 1), []byte(strings.Repeat("?", sectorSize))}.apply(node.durable)
		}
	}
}

// do makes one call. If that is to fail, it runs onFailure in its place.
func (d *disk) do(call string, f func() error, onFailure ...func()) error {
	var err error
	if d.before != nil {
		err = d.before(call)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls++
	if d.dead && d.failAt > 0 && d.calls >= d.failAt {
		return errInjected
	}
	if d.calls == d.failAt {
		d.failed, err = call, errInjected
	}
	if err == nil {
		return f()
	}
	for _, f := range onFailure {
		f()
	}
	return err
}

type noLock struct{}

func (noLock) Unlock() error { return nil }
func (noLock) Undo()         {}

func (d *disk) Path(name string) string   { return name }
func (d *disk) Lock() (store.Lock, error) { return noLock{}, nil }

func (d *disk) Background(work func()) {
	if d.concurrent {
		go work()
	} else {
		work()
	}
}

func (d *disk) Later(_ time.Duration, work func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.timers = append(d.timers, work)
}

func (d *disk) passTime() {
	d.mu.Lock()
	due := d.timers
	d.timers = nil
	d.mu.Unlock()
	for _, work := range due {
		work()
	}
}

func (d *disk) Close() error { return nil }

func (d *disk) Has(name string, f store.File) (has bool, err error) {
	opened, _ := f.(*file)
	err = d.do("stat "+name, func() error { has = d.names[name] == opened.inode; return nil })
	return has, err
}

func (d *disk) List() (names []string, err error) {
	err = d.do("list", func() error { names = slices.Collect(maps.Keys(d.names)); return nil })
	return names, err
}

func (d *disk) Open(name string) (store.File, error) { return d.open(name, false) }
func (d *disk) Edit(name string) (store.File, error) { return d.open(name, true) }

func (d *disk) open(name string, writable bool) (f store.File, err error) {
	err = d.do("open "+name, func() error {
		if d.names[name] == nil {
			return fs.ErrNotExist
		}
		f = &file{disk: d, inode: d.names[name], name: name, writable: writable}
		return nil
	})
	return f, err
}

func (d *disk) Create(name string) (f store.File, err error) {
	err = d.do("create "+name, func() error {
		if d.names[name] != nil {
			return fs.ErrExist
		}
		d.names[name] = new(inode)
		f = &file{disk: d, inode: d.names[name], name: name, writable: true}
		return nil
	})
	return f, err
}

func (d *disk) Rename(from, to string) error {
	return d.do("rename "+from, func() error {
		if d.names[from] == nil {
			return fs.ErrNotExist
		}
		d.names[to] = d.names[from]
		delete(d.names, from)
		d.renames = append(d.renames, [2]string{from, to})
		return nil
	})
}

func (d *disk) Remove(name string) error {
	return d.do("remove "+name, func() error { delete(d.names, name); return nil })
}

func (d *disk) Sync() error {
	return d.do("sync the folder", func() error { d.durableNames, d.renames = maps.Clone(d.names), nil; return nil })
}

type file struct {
	disk *disk
	*inode
	name     string // when it was opened
	writable bool
}

// kind tells the control file from the segments, whose names may have changed.
func (f *file) kind() string {
	if strings.HasPrefix(f.name, "wal.control") {
		return "control"
	}
	return "segment"
}

func (f *file) ReadAt(p []byte, at int64) (n int, err error) {
	err = f.disk.do("read "+f.kind(), func() error {
		if rng := f.disk.evictions; rng != nil && f.kind() == "segment" && rng.IntN(8) == 0 {
			f.evict()
		}
		if n = copy(p, f.data[min(at, int64(len(f.data))):]); n < len(p) {
			return io.EOF
		}
		return nil
	})
	return n, err
}

// evict has the file read as the disk has it. Its size stays.
func (n *inode) evict() { n.data = change{at: len(n.data)}.apply(n.onceSynced()) }

func (f *file) change(call string, c change) error {
	return f.disk.do(call, func() error {
		if !f.writable {
			return fs.ErrPermission
		}
		f.data, f.unsynced = c.apply(f.data), append(f.unsynced, c)
		return nil
	})
}

func (f *file) WriteAt(p []byte, at int64) (int, error) {
	call := "write " + f.kind()
	if !slices.ContainsFunc(p, func(b byte) bool { return b != 0 }) {
		call = "write zeros"
	}
	return len(p), f.change(call, change{int(at), append([]byte{}, p...)})
}

func (f *file) Truncate(size int64) error { return f.change("truncate", change{at: int(size)}) }

func (f *file) Allocate(size int64) error {
	if f.disk.cannotAllocate {
		return errors.ErrUnsupported
	}
	return f.change("allocate", change{at: int(size)})
}

func (f *file) Close() error { return nil }

func (f *file) Size() (size int64, err error) {
	err = f.disk.do("size", func() error { size = int64(len(f.data)); return nil })
	return size, err
}

// Sync fails as Linux's may: the writes stay in the cache, but count as clean, and so never reach the disk.
func (f *file) Sync() error {
	forgetWrites := func() { f.unsynced = slices.DeleteFunc(f.unsynced, func(c change) bool { return c.data != nil }) }
	return f.disk.do("sync "+f.kind(), func() error { f.durable, f.unsynced = f.applyUnsynced(f.durable), nil; return nil }, forgetWrites)
}
