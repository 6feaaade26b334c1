package shm

import (
	"fmt"
	"sync/atomic"
)

// A process ID cannot tell whether an owner lives: IDs are reused, and differ
// between containers. So each Region holds the kernel's lock on one byte of the
// file, which goes when the process does, reaped or not, and stays while it is
// merely stopped.
//
// Whoever gets the lock on a slot's byte therefore knows that its owner is gone,
// and keeps everyone else from reusing the slot while it gives back what the owner
// held. That is idempotent, so the reaper may die too.

func (r *Region) takeSlot() error {
	roster := view[roster](r.mem, align)
	// Each try is a system call, so the first pass skips most slots that look used.
	// But it does reuse the low ones of the dead, since a writer reads every slot up to the highest.
	const lowSlots = 64
	for _, thorough := range []bool{false, true} {
		for slot := uint32(1); slot <= MaxAttached; slot++ {
			if !thorough && slot > lowSlots && roster.used[slot].Load() != 0 {
				continue
			}
			if got, err := r.file.tryLockSlot(slot); err != nil {
				return err
			} else if !got {
				continue
			}
			release(r.mem, slot, endDied)
			roster.used[slot].Store(1)
			for high := roster.highest.Load(); high < slot && !roster.highest.CompareAndSwap(high, slot); {
				high = roster.highest.Load()
			}
			r.slot = slot
			return nil
		}
	}
	return fmt.Errorf("too many processes: the limit of %d are attached already", MaxAttached)
}

// reap gives back what a slot's owner held, and returns true, if that owner is gone.
func (r *Region) reap(slot uint32) bool {
	r.reapMu.Lock()
	defer r.reapMu.Unlock()
	if slot == r.slot || slot == 0 || r.closed.Load() {
		return false
	}
	if got, _ := r.file.tryLockSlot(slot); !got { // in doubt, nobody is robbed
		return false
	}
	defer r.file.unlockSlot(slot)
	release(r.mem, slot, endDied)
	return true
}

// release gives back everything that a slot holds. Its queue ends get the given fate.
func release(mem []byte, slot uint32, fate uint32) {
	for offset := firstEntry; ; {
		o, next, _ := parseEntry(mem, offset) // nothing past damage can have been opened
		switch offset = next; o.kind {
		case kindNone:
			if slot <= MaxAttached {
				view[roster](mem, align).used[slot].Store(0)
			}
			return
		case kindMutex:
			orphan(view[atomic.Uint32](mem, o.offset), slot, dirtyBit)
		case kindRWMutex:
			view[sharedRW](mem, o.offset).release(slot)
		case kindQueue:
			q := view[sharedQueue](mem, o.offset)
			q.finish(sending, slot, fate)
			q.finish(receiving, slot, fate)
		}
	}
}
