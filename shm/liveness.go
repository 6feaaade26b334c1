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
	table := view[slotTable](r.mem, align)
	// Each try is a system call, so the first pass skips most slots that look used.
	// But it does reuse the low ones of the dead, since a writer reads every slot up to the highest.
	const lowSlots = 64
	for _, thorough := range []bool{false, true} {
		for slot := uint32(1); slot <= MaxAttached; slot++ {
			if !thorough && slot > lowSlots && table.used[slot].Load() != 0 {
				continue
			}
			got, err := r.file.tryLockSlot(slot)
			if err != nil {
				return err
			}
			if !got {
				continue
			}
			release(r.mem, slot, endDied) // for a former owner
			table.used[slot].Store(1)
			table.raiseHighest(slot)
			r.slot = slot
			return nil
		}
	}
	return fmt.Errorf("too many processes: the limit of %d are attached already", MaxAttached)
}

func (t *slotTable) raiseHighest(slot uint32) {
	for {
		highest := t.highest.Load()
		if highest >= slot || t.highest.CompareAndSwap(highest, slot) {
			return
		}
	}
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

// release gives back everything that a slot holds. Its queue ends get the given state.
func release(mem []byte, slot uint32, endState uint32) {
	for offset := firstEntry; ; {
		o, next, _ := parseEntry(mem, offset) // nothing past damage can have been opened
		offset = next
		switch o.kind {
		case kindNone:
			if slot <= MaxAttached {
				view[slotTable](mem, align).used[slot].Store(0)
			}
			return
		case kindMutex:
			forceRelease(view[atomic.Uint32](mem, o.offset), slot, dirtyBit)
		case kindRWMutex:
			view[sharedRW](mem, o.offset).release(slot)
		case kindQueue:
			q := view[sharedQueue](mem, o.offset)
			q.shut(sending, slot, endState)
			q.shut(receiving, slot, endState)
		}
	}
}
