package shm

import (
	"cmp"
	"fmt"
)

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
	err := cmp.Or(r.file.checkWhole(), r.file.checkName())
	if err == nil {
		err = r.file.lockDirectory()
	}
	if err == nil {
		defer r.file.unlockDirectory()
		var o object
		o, err = r.find(object{name: name, kind: k, size: uint64(size)})
		if err == nil {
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
	o, exists := r.objects[want.name]
	switch {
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
