package store

import (
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
)

// A Record is what ReadOne returns.
type Record struct {
	Start, Prev, End uint64
	Payload          []byte
}

var singleReaders = sync.Pool{New: func() any { return new(Reader) }}

// ReadOne reads the record at pos, which must end by limit, into buf if it fits. It returns io.EOF if there is none below limit.
func (f *Files) ReadOne(pos, limit uint64, buf []byte) (Record, error) {
	r, _ := singleReaders.Get().(*Reader)
	*r = Reader{files: f, End: pos, limit: limit, single: true, Payload: buf[:0], window: r.window[:0]}
	err := r.Next()
	found := Record{r.Start, r.Prev, r.End, r.Payload}
	r.files, r.Payload = nil, nil
	singleReaders.Put(r)
	return found, err
}

// handles are the files that single reads keep open, since opening one costs ten such reads.
// A file may be closed under a read: that read then ends first, or fails with fs.ErrClosed.
type handles struct {
	// By the segment's number. That is 8 GiB of default segments, and half of the least limit on descriptors that is usual.
	segments [512]atomic.Pointer[handle]
	closed   atomic.Bool
}

type handle struct {
	File
	base uint64
}

func (f *Files) readShared(base uint64, into []byte, offset int64) (int, error) {
	slot := &f.handles.segments[base/f.segmentSize%uint64(len(f.handles.segments))]
	if h := slot.Load(); h != nil && h.base == base {
		if n, err := h.ReadAt(into, offset); !errors.Is(err, fs.ErrClosed) {
			return n, err
		}
	}
	file, _, err := f.openOurs(base)
	if err != nil {
		return 0, err
	}
	n, err := file.ReadAt(into, offset)
	replace(slot, &handle{file, base})
	// The handle goes in before this look. Its partners change these, and then drop the handles.
	if f.handles.closed.Load() || base < f.base(f.Oldest()) {
		replace(slot, nil)
	}
	return n, err
}

func replace(slot *atomic.Pointer[handle], with *handle) {
	if old := slot.Swap(with); old != nil {
		old.Close()
	}
}

// dropBelow closes the segments that begin before pos.
func (h *handles) dropBelow(pos uint64) {
	for i := range h.segments {
		if open := h.segments[i].Load(); open != nil && open.base < pos {
			replace(&h.segments[i], nil)
		}
	}
}

func (h *handles) close() {
	h.closed.Store(true)
	h.dropBelow(lastPosition)
}
