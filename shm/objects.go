package shm

import (
	"cmp"
	"fmt"
	"io/fs"
)

// inDirectory calls f while nobody else can create, open or remove an object.
func (r *Region) inDirectory(what, name string, f func() error) error {
	r.dirMu.Lock()
	defer r.dirMu.Unlock()
	if r.closed.Load() {
		return ErrClosed
	}
	err := cmp.Or(r.file.checkWhole(), r.file.checkName())
	if err == nil {
		err = r.locked(f)
	}
	if err != nil {
		return fmt.Errorf("shm: %s: %s %q: %w", r.path, what, name, err)
	}
	return nil
}

// locked calls f under the kernel's lock on the directory, which it has read.
func (r *Region) locked(f func() error) error {
	if err := r.file.lockDirectory(); err != nil {
		return err
	}
	defer r.file.unlockDirectory()
	if err := r.dir.refresh(); err != nil {
		return err
	}
	return f()
}

// with finds or creates an object, and calls f. Unless that fails, the object is in use from then on.
func (r *Region) with(name string, k kind, size int, f func(object) error) error {
	return r.inDirectory(kindNames[k], name, func() error {
		o, err := r.dir.find(object{name: name, kind: k, size: uint64(size)})
		if err != nil {
			return err
		}
		if _, isOpen := r.opened[name]; isOpen {
			return f(o)
		}
		if err := r.file.beginUse(o.extent()); err != nil {
			return err
		}
		r.opened[name] = o
		if err = f(o); err != nil {
			r.endUse(o)
		}
		return err
	})
}

// endUse lets an object be removed. The Region must not touch it again.
func (r *Region) endUse(o object) {
	delete(r.opened, o.name)
	r.file.endUse(o.extent())
}

// Remove frees a name and its space, with any messages that were not received. It returns
// [io/fs.ErrNotExist] if there is no such object, and [ErrInUse] if it is in use.
//
// A queue is in use while an end of it is open. Any other object is while a Region that
// has opened it is attached, and that includes r. A process that has died uses nothing.
func (r *Region) Remove(name string) error {
	return r.inDirectory("removing", name, func() error {
		o, exists := r.dir.objects[name]
		if !exists {
			return fs.ErrNotExist
		}
		if _, isOpen := r.opened[name]; isOpen {
			return fmt.Errorf("%w by this Region", ErrInUse)
		}
		if used, err := r.file.isUsedByOthers(o.extent()); err != nil || used {
			return cmp.Or(err, fmt.Errorf("%w by another Region", ErrInUse))
		}
		return r.dir.remove(o)
	})
}

// Bytes returns n shared bytes, zero at first and aligned to 128. Guard them with
// a lock, and keep no Go pointer in them. The race detector cannot see them.
func (r *Region) Bytes(name string, n int) (data []byte, err error) {
	err = r.with(name, kindBytes, n, func(o object) error {
		if data = []byte{}; n > 0 { // or it would point at a page that Close does not keep
			data = r.mem[o.offset : o.offset+n : o.offset+n]
		}
		return nil
	})
	return data, err
}
