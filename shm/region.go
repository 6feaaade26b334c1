package shm

import (
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
)

var (
	// ErrClosed means that the region, or an end of the queue, is closed.
	ErrClosed = errors.New("shm: closed")
	// ErrPeerDied means that the process at the other end of a queue ended without closing it.
	ErrPeerDied = errors.New("shm: the peer died")
	// ErrInUse means that an object cannot be removed, an end of a queue opened, or a region upgraded, while someone has it open.
	ErrInUse = errors.New("it is in use")
	// ErrFull means that the region has no room for an object. [Region.Remove] may make some.
	ErrFull = errors.New("the region is full")
)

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

	// These are under dirMu.
	dir     directory
	opened  map[string]object // those that are in use by this Region
	mutexes map[string]*Mutex
	rws     map[string]*RWMutex
	ends    []*end // that are open
	anchor  *anchor
}

// An anchor keeps the pages of a closed Region's locks and counters mapped, for as long as one of those can be reached.
// Each has a pointer to it. So a method of theirs that ends with an access to the pages must keep its receiver alive.
type anchor struct{ _ *byte } // the pointer keeps it from sharing an allocation

// A Region that is never closed must stay attached for as long as the process lives.
var attached sync.Map

// Open attaches to the region at path. If there is no such file, or it is empty,
// Open creates the region with room for size bytes of objects, readable and
// writable by its owner alone; an existing region keeps its size. Each object takes
// 128 bytes more than its own size, rounded up to 128.
//
// The file must be on a local file system, best in memory as /dev/shm is. A file
// that is not a region is refused and left alone.
//
// A region that an older release made is upgraded, after which that release refuses it.
// While one of its processes is attached, Open returns [ErrInUse].
//
// A file that is removed and made again is another region, which shares no lock with the
// first. On Linux, Open refuses it while the first is in use. Everywhere, the first then
// refuses to open objects, and says so on Close.
func Open(path string, size int) (*Region, error) {
	if size < 1 || uint64(size) > min(maxSize, math.MaxInt-2*firstEntry) {
		return nil, fmt.Errorf("shm: %s: a size of %d bytes: want 1 byte to 1 TiB, within the address space", path, size)
	}
	return open(path, firstEntry+roundUp(uint64(size)))
}

// Attach is [Open] that never creates. If there is no region at path, or its
// creator has not finished, the error is [io/fs.ErrNotExist].
func Attach(path string) (*Region, error) { return open(path, 0) }

func open(path string, fileSize uint64) (*Region, error) {
	file, h, err := openFile(path, fileSize)
	if err != nil {
		return nil, fmt.Errorf("shm: %s: %w", path, err)
	}
	r := &Region{
		path: path, id: h.id, file: file, done: make(chan struct{}), anchor: new(anchor),
		opened: map[string]object{}, mutexes: map[string]*Mutex{}, rws: map[string]*RWMutex{},
	}
	if err := r.attach(h.size); err != nil {
		return nil, fmt.Errorf("shm: %s: %w", path, errors.Join(err, file.close()))
	}
	attached.Store(r, true)
	return r, nil
}

// attach maps the file, reads its directory and takes a slot.
func (r *Region) attach(size uint64) (err error) {
	r.mem, err = r.file.mapAll(size)
	if err != nil {
		return err
	}
	r.dir.mem = r.mem
	err = r.locked(func() error {
		if err := r.file.upgrade(r.convertVersion1); err != nil {
			return err
		}
		return r.takeSlot()
	})
	if err != nil {
		unmap(r.mem)
	}
	return err
}

// convertVersion1 writes only to what version 1 leaves unused. So until the header has changed, the region is whole in that version.
func (r *Region) convertVersion1() {
	for _, o := range r.dir.objects {
		if o.kind == kindQueue {
			q := view[sharedQueue](r.mem, o.offset)
			q.ends[sending].Store(q.endsOfVersion1 & stateMask)
			q.ends[receiving].Store(q.endsOfVersion1 >> 16)
		}
	}
}

// Close detaches. Waiters wake, and every call returns [ErrClosed]. A Sender or
// Receiver that is open is closed, and an exclusive hold is lost as if the process
// had died, so the lock becomes dirty.
//
// A slice from [Region.Bytes] or a [Uint64] stays safe to use, but is no longer
// shared: it becomes private memory, filled with zeros. For that, the pages of
// a slice stay mapped for good, and those of a lock or a Uint64 until none of
// them can be reached. The rest is unmapped.
//
// If the file has been truncated or replaced, Close detaches and returns an error.
func (r *Region) Close() error {
	if r.closed.Swap(true) {
		return ErrClosed
	}
	close(r.done)
	r.dirMu.Lock()
	defer r.dirMu.Unlock()
	defer attached.Delete(r)
	if err := r.detach(); err != nil {
		return fmt.Errorf("shm: closing %s: %w", r.path, err)
	}
	return nil
}

func (r *Region) detach() error {
	damage := r.file.checkWhole() // then the memory is gone, or is not ours to write
	// A Send must know whether its message went, so it ends while the memory is still shared.
	for _, e := range r.ends {
		if damage == nil {
			damage = surviveFault(e.wake)
		}
		e.finish(func() {})
	}
	r.reapMu.Lock()
	defer r.reapMu.Unlock()

	// Other calls in flight must not touch the region after its holds are given back. So
	// take the memory from under them first, and work through a second mapping.
	if err := replaceWithZeros(r.mem); err != nil {
		return err // the slot stays ours
	}
	if damage == nil {
		damage = r.giveBack()
	}
	r.dropMapping()
	return errors.Join(damage, r.file.checkName(), r.file.close())
}

func (r *Region) giveBack() error {
	second, err := r.file.mapAll(uint64(len(r.mem)))
	if err != nil {
		return nil // the others will reap the slot
	}
	defer unmap(second)
	return surviveFault(func() {
		for _, o := range r.opened {
			release(second, o, r.slot, endClosed)
			wakeSleepers(second, o)
		}
		view[slotTable](second, align).used[r.slot].Store(0)
	})
}

// dropMapping keeps only the pages that what was handed out may still touch.
func (r *Region) dropMapping() {
	var forGood, anchored []span
	for _, o := range r.opened {
		data := span{o.offset, o.extent().end}
		switch o.kind {
		case kindBytes:
			forGood = append(forGood, data)
		case kindRWMutex:
			anchored = append(anchored, data, span{align, 2 * align}) // it reads the highest slot
		case kindMutex, kindUint64:
			anchored = append(anchored, data)
		}
	}
	unmapExcept(r.mem, forGood, anchored, r.anchor)
	r.mem, r.dir, r.opened, r.mutexes, r.rws, r.ends, r.anchor = nil, directory{}, nil, nil, nil, nil, nil
}
