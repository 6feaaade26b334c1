package shm

import "fmt"

// A process ID cannot tell whether an owner lives: IDs are reused, and differ
// between containers. So each Region holds the kernel's lock on one byte of the
// file, which goes when the process does, reaped or not, and stays while it is
// merely stopped.
//
// Whoever gets the lock on a slot's byte therefore knows that its owner is gone,
// and keeps everyone else from reusing the slot while it gives back what the owner
// held. That is idempotent, so the reaper may die too.
//
// A waiter gives back only the object that it waits for, which cannot be removed meanwhile. So
// it never waits for the directory. The slot's next owner gives back the rest.

// takeSlot is called under the directory's lock.
func (r *Region) takeSlot() error {
	table := view[slotTable](r.mem, align)
	// Each try is a system call, so the first pass skips most slots that look used. But it does
	// reuse the low ones of the dead, since a writer reads every slot up to the highest.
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
			if table.used[slot].Load() != 0 {
				for _, o := range r.dir.objects {
					release(r.mem, o, slot, endDied) // for a former owner
				}
			}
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

// reap gives back what a slot's owner held of an object, and returns true, if that owner is gone.
func (r *Region) reap(o object, slot uint32) bool {
	r.reapMu.Lock()
	defer r.reapMu.Unlock()
	if slot == r.slot || slot == 0 || r.closed.Load() {
		return false
	}
	if got, _ := r.file.tryLockSlot(slot); !got { // in doubt, nobody is robbed
		return false
	}
	defer r.file.unlockSlot(slot)
	release(r.mem, o, slot, endDied)
	return true
}

// release gives back what a slot holds of an object. Its queue ends get the given state.
func release(mem []byte, o object, slot, endState uint32) {
	switch o.kind {
	case kindMutex:
		lockAt(mem, o).forceRelease(slot, dirtyBit)
	case kindRWMutex:
		view[sharedRW](mem, o.offset).release(lockAt(mem, o), slot)
	case kindQueue:
		q := view[sharedQueue](mem, o.offset)
		q.shut(sending, slot, endState)
		q.shut(receiving, slot, endState)
	}
}
