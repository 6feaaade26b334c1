package shm

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/spinwright/spinwright/internal/sys/futex"
	"github.com/spinwright/spinwright/internal/sys/race"
)

var (
	// ErrClosed means that the region, or an end of the queue, is closed.
	ErrClosed = errors.New("shm: closed")
	// ErrPeerDied means that the process at the other end of a queue ended without closing it.
	ErrPeerDied = errors.New("shm: the peer died")
)

// patrol is the longest that a waiter sleeps before it looks whether its context
// is done, and whether the process that it waits for still lives. It also bounds
// the delay when a process dies between a release and its wake-up.
const patrol = 10 * time.Millisecond

// A Region is one attachment to a file of named objects. Locks are held by a
// Region, not by a goroutine. Its methods may be called at once.
type Region struct {
	mem    []byte
	slot   uint32
	closed atomic.Bool
	done   chan struct{} // closed with the region
	path   string
	id     uint64

	// The kernel's locks do not tell goroutines apart, so these do.
	dirMu  sync.Mutex
	reapMu sync.Mutex
	file   *regionFile

	objects map[string]object // the directory so far, under dirMu
	scanned int
	mutexes map[string]*Mutex
	rws     map[string]*RWMutex
}

// A Region that is never closed must stay attached for as long as the process lives.
var attached sync.Map

// Open attaches to the region at path. If there is no such file, or it is empty,
// Open creates the region with room for size bytes of objects, readable and
// writable by its owner alone; an existing region keeps its size. Each object takes
// 128 bytes more than its own size, rounded up to 128.
//
// The file must be on a local file system, best in memory as /dev/shm is. A file
// that is not a region is refused and left alone.
func Open(path string, size int) (*Region, error) {
	r, err := open(path, size)
	if err != nil {
		return nil, fmt.Errorf("shm: %s: %w", path, err)
	}
	return r, nil
}

func open(path string, size int) (*Region, error) {
	if size < 1 || uint64(size) > min(maxSize, math.MaxInt-2*firstEntry) {
		return nil, fmt.Errorf("a size of %d bytes: want 1 byte to 1 TiB, within the address space", size)
	}
	file, h, err := openFile(path, firstEntry+roundUp(uint64(size)))
	if err != nil {
		return nil, err
	}
	r := &Region{
		path: path, id: h.id, file: file, done: make(chan struct{}), scanned: firstEntry,
		objects: map[string]object{}, mutexes: map[string]*Mutex{}, rws: map[string]*RWMutex{},
	}
	if r.mem, err = file.mapAll(h.size); err == nil {
		if err = r.scan(); err == nil {
			err = r.takeSlot()
		}
		if err != nil {
			unmap(r.mem)
		}
	}
	if err != nil {
		return nil, errors.Join(err, file.close())
	}
	attached.Store(r, true)
	return r, nil
}

// Close detaches. Waiters wake, and every call returns [ErrClosed]. A Sender or
// Receiver that is open is closed, and an exclusive hold is lost as if the process
// had died, so the lock becomes dirty.
//
// A slice from [Region.Bytes] or a [Uint64] stays safe to use, but is no longer
// shared: it becomes private memory, filled with zeros. For that, the address
// range stays reserved.
func (r *Region) Close() error {
	if r.closed.Swap(true) {
		return ErrClosed
	}
	close(r.done)
	r.dirMu.Lock()
	defer r.dirMu.Unlock()
	r.reapMu.Lock()
	defer r.reapMu.Unlock()
	defer attached.Delete(r)

	// Calls in flight must not touch the region after its holds are given back. So
	// take the memory from under them first, and work through a second mapping.
	second, mapErr := r.file.mapAll(uint64(len(r.mem)))
	if err := privatise(r.mem); err != nil {
		return fmt.Errorf("shm: closing %s: %w", r.path, err) // the slot stays ours
	}
	if mapErr == nil { // otherwise the others will reap the slot
		release(second, r.slot, endClosed)
		for _, o := range r.objects {
			wakeSleepers(second, o)
		}
		unmap(second)
	}
	return r.file.close()
}

// scan reads the entries that were added since the last scan.
func (r *Region) scan() error {
	for {
		o, next, err := parseEntry(r.mem, r.scanned)
		if o.kind == kindNone {
			return err
		}
		r.objects[o.name], r.scanned = o, next
	}
}

// with finds or creates an object, and calls f while no other process can create or open one.
func (r *Region) with(name string, k kind, size int, f func(object) error) error {
	r.dirMu.Lock()
	defer r.dirMu.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	err := r.file.lockDirectory()
	if err == nil {
		defer r.file.unlockDirectory()
		var o object
		if o, err = r.find(object{name: name, kind: k, size: uint64(size)}); err == nil {
			err = f(o)
		}
	}
	if err != nil {
		return fmt.Errorf("shm: %s: %s %q: %w", r.path, kindNames[k], name, err)
	}
	return nil
}

func (r *Region) find(want object) (object, error) {
	n, ok := want.footprint()
	switch {
	case want.name == "" || len(want.name) > MaxName:
		return want, fmt.Errorf("a name has 1 to %d bytes", MaxName)
	case !ok:
		return want, fmt.Errorf("a size of %d bytes is out of range", int64(want.size))
	}
	if err := r.scan(); err != nil {
		return want, err
	}
	switch o, exists := r.objects[want.name]; {
	case exists && o.kind != want.kind:
		return want, fmt.Errorf("the name is in use for another type, a %s", kindNames[o.kind])
	case exists && o.size != want.size:
		return want, fmt.Errorf("the name is in use with another size, %d bytes and not %d", o.size, want.size)
	case exists:
		return o, nil
	}
	if free := uint64(len(r.mem) - r.scanned); align+n > free {
		return want, fmt.Errorf("the region is full: %d bytes are needed and %d are free", align+n, free)
	}
	// Every object starts as zeros. A creator that died here left at most this entry's rest.
	e := view[entry](r.mem, r.scanned)
	e.rest = want.encode()
	e.kind.Store(uint32(want.kind))
	err := r.scan()
	return r.objects[want.name], err
}

// Bytes returns n shared bytes, zero at first and aligned to 128. Guard them with
// a lock, and keep no Go pointer in them. The race detector cannot see them.
func (r *Region) Bytes(name string, n int) (data []byte, err error) {
	err = r.with(name, kindBytes, n, func(o object) error {
		data = r.mem[o.offset : o.offset+n : o.offset+n]
		return nil
	})
	return data, err
}

// An edge stands for a shared object in the race detector's eyes, which ignore mapped memory.
type edge struct{ address unsafe.Pointer }

var edges sync.Map // by region and offset, so that two Regions of one file agree

func (r *Region) edge(offset int) edge {
	if !race.Enabled {
		return edge{}
	}
	stand, _ := edges.LoadOrStore([2]uint64{r.id, uint64(offset)}, unsafe.Pointer(new(uint64)))
	address, _ := stand.(unsafe.Pointer)
	return edge{address}
}

func (e edge) acquire() { race.Acquire(e.address) }
func (e edge) release() { race.Release(e.address) }

// wakeSleepers makes everyone who sleeps on an object look again.
func wakeSleepers(mem []byte, o object) {
	switch o.kind {
	case kindMutex:
		futex.Wake(view[atomic.Uint32](mem, o.offset), futex.All)
	case kindRWMutex:
		rw := view[sharedRW](mem, o.offset)
		futex.Wake(&rw.writer, futex.All)
		rouse(&rw.draining)
	case kindQueue:
		view[sharedQueue](mem, o.offset).rouseBoth()
	}
}

// rouse wakes the one who set flag before sleeping on it.
func rouse(flag *atomic.Uint32) {
	if flag.Load() != 0 {
		rouseSlow(flag)
	}
}

func rouseSlow(flag *atomic.Uint32) {
	if flag.Swap(0) != 0 {
		futex.Wake(flag, futex.All)
	}
}
