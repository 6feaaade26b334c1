package shm

import "github.com/spinwright/spinwright/internal/test/explore"

// This stands for the files that call the kernel. A run has one region, whatever its path.

type inode struct {
	mem   []byte
	locks map[uint32]*regionFile // by byte
	uses  map[use]bool
	edge  explore.Edge
}

type use struct {
	span
	user *regionFile
}

var theFile explore.PerRun[inode]

type regionFile struct {
	*inode
	process *explore.Process
	closed  bool
}

func openFile(_ string, size uint64) (*regionFile, header, error) {
	f := theFile.Get()
	if f.mem == nil {
		f.mem, f.locks, f.uses = make([]byte, size), map[uint32]*regionFile{}, map[use]bool{}
	}
	return &regionFile{inode: f, process: explore.Self().Process()}, header{size: uint64(len(f.mem)), ready: true}, nil
}

func (f *regionFile) mapAll(uint64) ([]byte, error) { return f.mem, nil }

func (*regionFile) checkWhole() error { return nil }
func (*regionFile) checkName() error  { return nil }

func (*regionFile) upgrade(func()) error { return nil }

func unmap([]byte) {}

func unmapExcept([]byte, []span, []span, *anchor) {}

func (f *regionFile) beginUse(s span) error {
	explore.Step()
	f.uses[use{s, f}] = true
	return nil
}

func (f *regionFile) endUse(s span) {
	explore.Step()
	f.edge.Release()
	delete(f.uses, use{s, f})
}

func (f *regionFile) isUsedByOthers(s span) (used bool, err error) {
	explore.Step()
	for u := range f.uses {
		if u.span != s || u.user == f || u.user.closed {
			continue
		}
		if u.user.process.Dead() {
			u.user.process.Reap()
		} else {
			used = true
		}
	}
	f.edge.Acquire()
	return used, nil
}

func replaceWithZeros(mem []byte) error {
	explore.Detach(mem)
	return nil
}

// A lock goes with its file, and the file with its process.
func (f *regionFile) free(at uint32) bool {
	holder := f.locks[at]
	return holder == nil || holder == f || holder.closed || holder.process.Dead()
}

func (f *regionFile) take(at uint32) {
	if holder := f.locks[at]; holder != nil && holder.process.Dead() {
		holder.process.Reap()
	}
	f.locks[at] = f
	f.edge.Acquire()
}

func (f *regionFile) lockDirectory() error {
	explore.Block(func() bool { return f.free(0) }, 0)
	f.take(0)
	return nil
}

func (f *regionFile) unlockDirectory() { f.unlockSlot(0) }

func (f *regionFile) tryLockSlot(slot uint32) (bool, error) {
	explore.Step()
	if !f.free(slot) {
		return false, nil
	}
	f.take(slot)
	return true, nil
}

func (f *regionFile) unlockSlot(slot uint32) {
	explore.Step()
	f.edge.Release()
	delete(f.locks, slot)
}

func (f *regionFile) close() error {
	explore.Step()
	f.edge.Release()
	f.closed = true
	return nil
}
